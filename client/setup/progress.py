"""What set-up says and asks: live in a terminal, plain lines when piped."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from rich.console import Console
from rich.filesize import decimal

from client.terminal import as_invoked
from shared.errors import HomecrewError
from shared.text import one_line


class Declined(HomecrewError):
    pass


@dataclass(frozen=True)
class Reporter:
    console: Console
    assume_yes: bool = False

    def say(self, text: str) -> None:
        self.console.out(as_invoked(one_line(text)), highlight=False)

    def announce_download(self, what: str) -> None:
        """Ask first if someone is there to answer."""
        self.say(what)
        if self.assume_yes or not (self.console.is_terminal and sys.stdin.isatty()):
            return
        from rich.prompt import Confirm

        # The event loop's own handler would hold Ctrl-C back until the question is answered.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            agreed = Confirm.ask("Download it?", console=self.console, default=True)
        except EOFError:
            agreed = False
        finally:
            signal.signal(signal.SIGINT, handler)
        if not agreed:
            raise Declined(
                "Nothing was downloaded. Run this again when you are ready, "
                "or point OLLAMA_HOST at an Ollama that has a chat model."
            )

    @contextmanager
    def working(self, label: str) -> Iterator[None]:
        """For a step whose length is not known."""
        self.say(label)
        with self.console.status(""):
            yield

    @contextmanager
    def transfer(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """Gives a function to call with the bytes done and the bytes in all."""
        if not self.console.is_terminal:
            tenths = 0

            def print_each_tenth(done: int, total: int) -> None:
                nonlocal tenths
                if total and done * 10 // total > tenths:
                    tenths = done * 10 // total
                    self.say(f"{label}: {tenths * 10}% of {decimal(total)}")

            yield print_each_tenth
            return
        from rich import progress

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.DownloadColumn(),
            progress.TransferSpeedColumn(),
            progress.TimeRemainingColumn(),
            console=self.console,
        ) as bar:
            task = bar.add_task(one_line(label), total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
