"""Getting one model for the manager: python -m client.setup.fetch MEMBER MODEL

Each line of its output is a `Progress`.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from rich.console import Console

from client.setup.engines import uses_built_in
from client.setup.progress import Reporter
from client.setup.pull import pull_all
from client.setup.roles import Role
from client.setup.stock import Stock
from client.team import run
from shared.errors import HomecrewError
from shared.http import local_client
from shared.model_changes import Progress
from shared.models.sources import source_of
from shared.personas import load_team
from shared.settings import load_settings
from shared.text import one_line

_PAUSE_SECONDS = 0.2
_LONGEST_TEXT = 2000


def _tell(progress: Progress) -> None:
    print(progress.to_json(), flush=True)


class _Lines(Reporter):
    def say(self, text: str) -> None:
        _tell(Progress(text=one_line(text)[:_LONGEST_TEXT]))

    @contextmanager
    def transfer(self, label: str) -> Iterator[Callable[[int, int], None]]:
        due = 0.0

        def show(done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() >= due:
                due = time.monotonic() + _PAUSE_SECONDS
                _tell(Progress(text=one_line(label)[:_LONGEST_TEXT], done=done, total=total))

        yield show


async def fetch(member_id: str, model: str) -> None:
    settings, reporter = load_settings(), _Lines(Console(quiet=True), assume_yes=True)
    member = load_team(settings).member(member_id)
    if source_of(model).kind == "ollama":
        await pull_all({member.server: [model]}, settings, reporter)
        return
    async with local_client() as http:
        built_in = member.server == settings.ollama_url and await uses_built_in(settings, http)
        stock = Stock(member.server, http, settings, reporter, built_in=built_in)
        await stock.fill([Role(member.id, member, model)])


if __name__ == "__main__":
    try:
        with suppress(KeyboardInterrupt):
            run(fetch(*sys.argv[1:]))
            sys.exit(0)
    except (HomecrewError, OSError) as error:
        _tell(Progress(error=one_line(str(error))[:_LONGEST_TEXT]))
    sys.exit(1)
