"""`homecrew discuss`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text

from client.terminal import JsonOption, YesOption, err, out, print_json, text_argument
from shared.errors import HomecrewError, InvalidInput
from shared.text import one_line

if TYPE_CHECKING:
    from client.api import Api

_ENDINGS = {
    "decision": "The team reached a decision.",
    "repetition": "The team began to repeat itself.",
    "limit": "The turns are used up.",
}


def discuss(
    topic: Annotated[list[str] | None, typer.Argument(help="Your project idea.", show_default=False)] = None,
    turns: Annotated[int | None, typer.Option(min=1, max=200, help="Run exactly this many turns.")] = None,
    thread: Annotated[str | None, typer.Option(help="Continue this thread.")] = None,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Have the team discuss your own project idea. Type a line at any time to step in."""
    from client.team import connected, run

    idea = (text_argument(topic) if topic else _ask_for_topic()).strip()
    if not idea:
        raise InvalidInput('There is no topic. Give one: homecrew discuss "a hiking app".')

    async def talk() -> dict[str, Any]:
        async with connected(assume_yes=yes) as api:
            return await _discussion(api, {"topic": idea, "turns": turns, "threadId": thread}, quiet=as_json)

    minutes = run(talk())
    if as_json:
        print_json(minutes)
    else:
        for problem in minutes.get("errors", {}).values():
            err.print(Text(one_line(problem), "yellow"))
        out.print(
            f"{_ENDINGS[minutes['ending']]} Thread {minutes['threadId']} is saved in {minutes['transcript']}"
        )


def _ask_for_topic() -> str:
    if not sys.stdin.isatty():
        return text_argument(["-"])
    err.print("What should the team discuss? ", end="")
    return sys.stdin.readline()


async def _discussion(api: "Api", request: dict[str, Any], *, quiet: bool) -> dict[str, Any]:
    import asyncio

    from client.display import show_message
    from client.live import follow

    listening: list[asyncio.Task[None]] = []

    def show(message: dict[str, Any]) -> None:
        if not quiet:
            show_message(api.team, message)

    def listen(start: dict[str, Any]) -> None:
        if sys.stdin.isatty() and not quiet and not listening:
            err.print(Text("Type a line and press Enter to step in.\n", "dim"))
            listening.append(asyncio.create_task(_step_in(api, start["threadId"])))

    try:
        return await follow(api, "/discussions", request, show, live=not quiet, on_start=listen)
    finally:
        for task in listening:
            task.cancel()


async def _step_in(api: "Api", thread_id: str) -> None:
    from client.display import show_message
    from client.keyboard import typed_lines

    async for line in typed_lines():
        try:
            if line:
                show_message(api.team, await api.post(f"/threads/{thread_id}/remarks", {"content": line}))
        except HomecrewError as error:
            out.print(Text(one_line(str(error)), "red"))
