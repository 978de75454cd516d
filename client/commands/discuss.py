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
    "stopped": "The discussion was stopped.",
}


def discuss(
    topic: Annotated[list[str] | None, typer.Argument(help="Your project idea.", show_default=False)] = None,
    turns: Annotated[int | None, typer.Option(min=1, max=200, help="Run exactly this many turns.")] = None,
    thread: Annotated[str | None, typer.Option(help="Continue this thread.")] = None,
    resume: Annotated[
        str | None, typer.Option(metavar="THREAD", help="Go on with a discussion that broke off.")
    ] = None,
    build: Annotated[
        str | None, typer.Option(metavar="PROJECT", help="Then build what was decided, as this project.")
    ] = None,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Have the team discuss your own project idea. Type a line at any time to step in."""
    from client.team import connected, run
    from shared.builds import Order
    from shared.datafiles import validated

    if resume and (topic or thread or build):
        raise InvalidInput("--resume goes on with the topic that it had. Give no topic, --thread or --build.")
    idea = "" if resume else (text_argument(topic) if topic else _ask_for_topic()).strip()
    if not (idea or resume):
        raise InvalidInput('There is no topic. Give one: homecrew discuss "a hiking app".')

    if build:  # A bad name is found out before the talk, not after it.
        validated(Order, {"request": idea, "project": build}, "Cannot build")

    async def talk() -> dict[str, Any]:
        async with connected(assume_yes=yes) as api:
            minutes = await _discussion(
                api, {"topic": idea or None, "turns": turns, "threadId": resume or thread}, quiet=as_json
            )
            if not as_json:
                for problem in minutes.get("errors", {}).values():
                    err.print(Text(one_line(problem), "yellow"))
                saved = f"Thread {minutes['threadId']} is saved in {minutes['transcript']}"
                out.print(f"{_ENDINGS[minutes['ending']]} {saved}")
            if build:
                minutes["build"] = await _build(api, build, idea, minutes["messages"][-1], quiet=as_json)
            return minutes

    minutes = run(talk())
    if as_json:
        print_json(minutes)
    raise typer.Exit(1 if build and minutes["build"]["status"] != "verified" else 0)


async def _build(
    api: Api, project: str, idea: str, closing: dict[str, Any], *, quiet: bool
) -> dict[str, Any]:
    from client.building import follow, show_build

    decided = "" if "notice" in closing["metadata"] else f"\n\nThe team decided: {closing['content']}"
    built = await follow(api, "/builds", {"request": idea + decided, "project": project}, [err])
    if not quiet:
        show_build(built, out)
    return built.model_dump(mode="json", exclude_none=True)


def _ask_for_topic() -> str:
    if not sys.stdin.isatty():
        return text_argument(["-"])
    err.print("What should the team discuss? ", end="")
    return sys.stdin.readline()


async def _discussion(api: Api, request: dict[str, Any], *, quiet: bool) -> dict[str, Any]:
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


async def _step_in(api: Api, thread_id: str) -> None:
    from client.display import show_message
    from client.keyboard import typed_lines

    async for line in typed_lines():
        try:
            if line:
                show_message(api.team, await api.post(f"/threads/{thread_id}/remarks", {"content": line}))
        except HomecrewError as error:
            out.print(Text(one_line(str(error)), "red"))
