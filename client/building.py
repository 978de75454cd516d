"""Ordering a build, following it live, and showing its result."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, suppress
from typing import Any

from rich.console import Console
from rich.text import Text

from client.api import Api
from client.terminal import err
from shared.builds import Build, ready_requests
from shared.errors import HomecrewError, InvalidInput, Unavailable
from shared.text import one_line, quoted

_COLOURS = {"verified": "green", "unverified": "yellow"}
_BASES = {
    "user_tests": "your tests",
    "examples": "the examples in the request",
    "team_tests": "tests that the team wrote",
    "starts": "the fact that it starts",
    "nothing": "no test of its behaviour",
}


def ready_order(name: str) -> dict[str, Any]:
    known = ready_requests()
    if name not in known:
        raise InvalidInput(f"There is no ready request {name}. Choose from: {', '.join(known)}.")
    return known[name].model_dump() | {"project": name}


async def follow(api: Api, path: str, body: object, consoles: Sequence[Console]) -> Build:
    """Start or resume a build, and tell its progress until it is over. Ctrl-C cancels it."""
    after = (await api.get("/log", limit=1))["lastEventId"]
    build = Build.model_validate(await api.post(path, body))
    try:
        async with aclosing(api.events("/events", after=after)) as events:
            async for event in events:
                if event["kind"] != "build" or event["threadId"] != build.id:
                    continue
                if event["data"]["status"] not in ("queued", "running"):
                    return Build.model_validate(await api.get(f"/builds/{build.id}"))
                agent, _, task = event["data"]["text"].partition(": ")
                text = f"{member.name}: {task}" if (member := api.team.find(agent)) else event["data"]["text"]
                for console in consoles:
                    console.print(Text(one_line(text), "dim" if member else ""))
    except asyncio.CancelledError:
        with suppress(HomecrewError):
            await api.post(f"/builds/{build.id}/cancel")
        err.print(f"Cancelled. Go on with: homecrew builds resume {build.id}")
        raise
    raise Unavailable(f"The manager stopped. Go on with: homecrew builds resume {build.id}")


def show_build(build: Build, console: Console) -> None:
    status = Text(build.status.upper(), f"bold {_COLOURS.get(build.status, 'red')}")
    console.print(Text.assemble("\n", status, " ", one_line(build.summary)))
    if build.error:
        console.print(Text(one_line(build.error), "red"))
    for check in build.checks:
        console.print(f"  {'ok  ' if check.ok else 'FAIL'} {one_line(check.summary)}")
        if check.output and not check.ok:
            console.print(Text(quoted(check.output), "dim"))
    if build.report:
        console.print(f"The Overseer: {one_line(build.report)}")
    used = build.usage
    console.print(f"This rests on {_BASES[build.rests_on]}.")
    console.print(
        f"{used.rounds} rounds, {used.turns} turns, {used.tool_calls} tool calls, {used.files} files, "
        f"{used.lines} lines, {used.prompt_tokens:,} tokens read and {used.reply_tokens:,} written, "
        f"{used.seconds:.0f} s"
    )
    console.print(one_line(f"Project: {build.path}"))
    if build.is_resumable:
        console.print(f"Go on with: homecrew builds resume {build.id}")
