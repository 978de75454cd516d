"""Output that is pleasant in a terminal and plain when piped."""

import json
import os
import re
import shlex
import sys
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from shared.text import one_line

# Markup is off, so text from users and models cannot style or link anything. Style with rich.text.Text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Download what is missing without asking.")]


def as_invoked(advice: str) -> str:
    """With each command as this user can type it. Whoever came through `./run` has no `homecrew` on their path."""
    command = shlex.quote(os.environ.get("HOMECREW_COMMAND") or "homecrew")
    return re.sub(r"(?:(?<=`)|(?<=[: ] ))homecrew(?= [a-z])", lambda _: command, advice)


def print_json(value: object) -> None:
    # ASCII escapes keep control codes out of the terminal.
    sys.stdout.write(json.dumps(value, indent=2) + "\n")


def print_error(error: Exception, *, as_json: bool) -> None:
    if as_json:
        print_json({"error": str(error)})
    err.print(Text.assemble(("Error: ", "bold red"), as_invoked(one_line(str(error)))))


def text_argument(words: list[str]) -> str:
    """Text from the command line, quoted or not, or from standard input where it is `-`."""
    from shared.datafiles import read_stream

    return read_stream(sys.stdin.buffer, "Standard input") if words == ["-"] else " ".join(words)
