"""`homecrew threads`."""

from datetime import datetime
from typing import Annotated, Any
from urllib.parse import quote

import typer
from rich.text import Text

from client.terminal import JsonOption, out, print_json
from shared.text import one_line, printable

ThreadId = Annotated[str, typer.Argument(metavar="ID", help="From `homecrew threads list`.")]
Last = Annotated[int, typer.Option("--last", "-n", min=1, help="How many to show.")]


def list_threads(last: Last = 20, as_json: JsonOption = False) -> None:
    """List the latest threads."""
    from client.team import call

    _show_list(call("GET", "/threads", limit=last), as_json)


def search(words: list[str], last: Last = 20, as_json: JsonOption = False) -> None:
    """Find threads with a message that holds all these words."""
    from client.team import call

    _show_list(call("GET", "/threads", q=" ".join(words), limit=last), as_json)


def show(thread: ThreadId, as_json: JsonOption = False) -> None:
    """Show a thread. With --json, this is its export as JSON."""
    from client.display import show_message
    from client.team import call
    from shared.personas import MANAGER, load_team
    from shared.settings import load_settings

    whole = call("GET", _path(thread))
    if as_json:
        print_json(whole)
        return
    team = load_team(load_settings())
    for message in whole["messages"]:
        if not ("cue" in message and message["from"] == MANAGER):
            show_message(team, message)


def export(thread: ThreadId) -> None:
    """Print a thread as Markdown."""
    from client.team import call

    print(call("GET", f"{_path(thread)}/export"), end="")


def summary(thread: ThreadId, as_json: JsonOption = False) -> None:
    """Have the Overseer sum a thread up."""
    from client.team import call

    answer = call("POST", f"{_path(thread)}/summary", models=True)
    if as_json:
        print_json(answer)
    else:
        print(printable(answer["summary"]))


def _path(thread: str) -> str:
    return f"/threads/{quote(thread, safe='')}"


def _show_list(answer: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(answer)
        return
    for thread in answer["threads"]:
        when = datetime.fromisoformat(thread["updatedAt"]).astimezone()
        about = f"  {when:%Y-%m-%d %H:%M}  {thread['messages']:>3} messages  "
        out.print(Text.assemble(thread["id"], (about, "dim"), one_line(thread["title"])[:60]))
        if "match" in thread:
            out.print(f"    {one_line(thread['match'])}")
    if not answer["threads"]:
        out.print("No thread was found.")
