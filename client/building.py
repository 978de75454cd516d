"""Ordering a build, following it live, and showing its result."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any
from urllib.parse import quote

from rich.console import Console
from rich.text import Text

from client.api import Api
from client.following import started, step_of
from client.questions import put, show_question
from client.repository import current_repository
from client.terminal import as_invoked, err, out
from shared.builds import Build, Note, ready_requests
from shared.errors import InvalidInput
from shared.text import one_line, printable, quoted

LINES_SHOWN = 60
_PATCH_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_COLOURS = {"verified": "green", "unverified": "yellow"}
_BASES = {
    "user_tests": "your tests",
    "examples": "the examples in the request",
    "team_tests": "tests that the team wrote",
    "starts": "the fact that it starts",
    "nothing": "no test of its behaviour",
}
_COMMANDS = {
    "resume": "homecrew builds resume {id}",
    "add_test": "homecrew builds test {id} FILE",
    "edit_tests": "homecrew builds test {id} [FILE] [--remove PATH]",
    "allow_packages": "Run the command again with --allow-install.",
    "change_check": "Run the command again with --check COMMAND.",
}


def ready_order(name: str) -> dict[str, Any]:
    known = ready_requests()
    if name not in known:
        raise InvalidInput(f"There is no ready request {name}. Choose from: {', '.join(known)}.")
    return known[name].model_dump() | {"project": name}


async def address_of(api: Api, build_id: str | None) -> str:
    """With no id, that of the current repository's latest build."""
    if build_id is None:
        repository = current_repository()
        if not (repository and (builds := await api.get("/builds", project=str(repository)))):
            raise InvalidInput(
                "No build was made in this folder. Name one; `homecrew builds list` shows them."
            )
        build_id = builds[0]["id"]
    return f"/builds/{quote(build_id.removeprefix('homecrew/'), safe='') or '-'}"


async def patch_of(api: Api, address: str) -> bytes:
    patch = bytearray()
    await api.download(f"{address}/patch", patch.extend)
    return bytes(patch)


async def see_through(api: Api, order: dict[str, Any], *, apply: bool, shows_patch: bool) -> Build:
    build = await follow(api, "/builds", order, [err])
    if shows_patch and build.repo and build.changed:
        show_patch(await patch_of(api, f"/builds/{build.id}"), out, LINES_SHOWN)
    if apply and build.status == "verified" and not build.applied:
        build = Build.model_validate(await api.post(f"/builds/{build.id}/apply"))
    return build


async def follow(api: Api, path: str, body: dict[str, Any], consoles: Sequence[Console]) -> Build:
    """Start or resume a build, and tell its progress until it is over. Ctrl-C cancels it."""
    asking, known_id = ExitStack(), ""

    async def show(build_id: str, note: Note) -> None:
        nonlocal known_id
        known_id = build_id
        asking.close()  # Whatever comes next, the question is no longer open.
        if note.question:
            asking.callback(asyncio.create_task(put(api, build_id, note.question)).cancel)
            return
        for console in consoles:
            console.print(Text(one_line(step_of(api, note)), "dim" if note.agent else ""))

    try:
        with asking:
            return await started(api, path, body, show)
    except asyncio.CancelledError:
        err.print(as_invoked(f"Cancelled. Go on with: homecrew builds resume {known_id}".rstrip()))
        raise


def show_patch(patch: bytes, console: Console, most: int | None = None) -> None:
    lines = printable(patch.decode(errors="replace").replace("\r\n", "\n")).splitlines()
    lines = [line for line in lines if not (most and line.startswith(("diff --git ", "index ")))]
    for line in lines[:most]:
        console.print(Text(line, _PATCH_COLOURS.get(line[:1], "")))
    if most and len(lines) > most:
        console.print(f"({len(lines) - most} more lines)")


def show_build(build: Build, console: Console) -> None:
    status = Text(build.status.upper(), f"bold {_COLOURS.get(build.status, 'red')}")
    console.print(Text.assemble("\n", status, " ", one_line(build.summary)))
    if build.error:
        console.print(Text(as_invoked(one_line(build.error)), "red"))
    for check in build.checks:
        console.print(f"  {'ok  ' if check.ok else 'FAIL'} {one_line(check.summary)}")
        if check.output and (not check.ok or check.kind == "review"):
            console.print(Text(quoted(check.output), "dim"))
    for question in build.answered:
        console.print(
            one_line(f"{question.text} {'Assumed' if question.assumed else 'Your answer'}: {question.answer}")
        )
    if build.question:
        show_question(build.question, console)
        console.print(as_invoked(f"It waits for: homecrew builds answer {build.id[:8]} ANSWER"))
    if build.report:
        console.print(f"The Overseer: {one_line(build.report)}")
    used = build.usage
    console.print(f"This rests on {_BASES[build.rests_on]}.")
    console.print(
        f"{used.rounds} rounds, {used.turns} turns, {used.tool_calls} tool calls, {used.files} files, "
        f"{used.lines} lines, {used.prompt_tokens:,} tokens read and {used.reply_tokens:,} written, "
        f"{used.seconds:.0f} s"
    )
    if build.places:
        console.print(one_line(f"Likely places: {', '.join(build.places)}"))
    if build.places and build.tried:
        console.print(one_line(f"Tried: {build.tried}."))
    console.print(one_line(f"{'Repository' if build.repo else 'Project'}: {build.path}"))
    if build.changed and build.applied:
        console.print(
            as_invoked(
                f"The change is in your working tree. To take it out: homecrew builds undo {build.id[:8]}"
            )
        )
    elif build.changed:
        where = (
            f"on the branch {build.branch}"
            if build.branch
            else "on no branch, as when it builds on uncommitted work"
        )
        files = "hold an earlier version" if build.earlier_applied else "are as they were"
        console.print(one_line(f"Your files {files}. The change is {where}."))
        console.print(
            as_invoked(
                f"See it: homecrew builds diff {build.id[:8]}    Take it: homecrew builds apply {build.id[:8]}"
            )
        )
    for step in build.next_steps:
        console.print(one_line(step.text))
        if command := _COMMANDS.get(step.action):
            console.print(as_invoked(f"  {command.format(id=build.id[:8])}"))
