"""`homecrew threads`."""

import sys
from datetime import UTC, datetime
from functools import partial
from typing import Annotated, Any
from urllib.parse import quote

import typer
from rich.text import Text

from client.terminal import JsonOption, err, out, print_json
from shared.errors import InvalidInput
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
        if not (("cue" in message and message["from"] == MANAGER) or message["metadata"].get("replaced")):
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


def delete(
    thread: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="From `homecrew threads list`.")
    ] = None,
    before: Annotated[
        str | None, typer.Option(metavar="DATE", help="Every thread that ended before this date or time.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete without asking.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Delete a thread, or old ones, for good: from the record, the recordings and the flagged log."""
    from client.team import call

    if bool(thread) == bool(before):
        raise InvalidInput("Give either a thread's id or --before DATE.")
    moment = _past_moment(before) if before else None
    ask = partial(call, own_record=True, before=moment)
    if not yes and (planned := ask("GET", "/deletion", thread=thread))["threads"]:
        err.print(f"This deletes {_amounts(planned)} for good, from the record and the text files.")
        if not sys.stdin.isatty():
            raise InvalidInput("Nothing was deleted, since there is no terminal to ask on. Add --yes.")
        err.print("Delete? [y/N] ", end="")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise InvalidInput("Nothing was deleted.")
    done = ask("DELETE", _path(thread) if thread else "/threads")
    if as_json:
        print_json(done)
        return
    out.print(f"Deleted {_amounts(done)}." if done["threads"] else "No thread was deleted.")
    for kept in done["inUse"]:
        out.print(one_line(f"{kept} stays, since the team is at work in it."))
    for agent in done["agentsAway"]:
        out.print(one_line(f"{agent} is away. It drops its copies of direct messages when it is back."))


def _past_moment(text: str) -> str:
    """Local time, and never later than now, so that a thread which begins while we ask is not deleted unseen."""
    try:
        return min(datetime.fromisoformat(text.strip().upper()).astimezone(), datetime.now(UTC)).isoformat()
    except ValueError, OverflowError:
        raise InvalidInput(
            "--before is not a date. Write it as 2026-12-31, or as 2026-12-31T18:00."
        ) from None


def _amounts(deletion: dict[str, Any]) -> str:
    threads, *parts = (
        f"{deletion[name]:,} {name.removesuffix('s') if deletion[name] == 1 else name}"
        for name in ("threads", "messages", "builds")
        if deletion[name]
    )
    return f"{threads} with {' and '.join(parts)}" if parts else threads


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
