"""Builds under a killed manager, a full disk and a read-only workspace, in real processes."""

import asyncio
import errno
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

from tests.building import RIGHT, USER_TEST, WRONG, Builder, fenced, git, streamed
from tests.crew import MEMBERS, until
from tests.needs import need

REQUEST = "Write double(n) in twice.py."
TESTS = {"test_mine.py": USER_TEST}
# Stands in for git, and kills the manager that called it just before or after it commits the result.
GIT = """#!/bin/sh
trap_at() {{ case "$2" in *"update-ref -m homecrew"*) rm "{folder}/$1" 2>/dev/null && kill -9 $PPID && exit 1;; esac; }}
trap_at before "$*"
{git} "$@" || exit
trap_at after "$*"
exit 0
"""


@pytest.fixture
async def team(idle_crew):
    return await Builder(idle_crew).needs("python")


async def answering(crew, *members):
    async def answers(member):
        with suppress(httpx.TransportError):
            return (await crew.get("/status", at=member)).is_success

    for member in members:
        await until(lambda member=member: answers(member), 60)


@asynccontextmanager
async def manager(crew):
    async with crew.process("serve", "manager") as process:
        await answering(crew, "manager")
        yield process


@asynccontextmanager
async def team_on(crew, *mounts):
    """The whole team, with a file system of its own. Gives that file system's root."""
    wrapper = ("bwrap", "--dev-bind", "/", "/", "--die-with-parent", *map(str, mounts))
    trial = shutil.which("bwrap") and await asyncio.create_subprocess_exec(*wrapper, "true")
    need(trial and await trial.wait() == 0, "bubblewrap with --size")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HOMECREW")}
    process = await asyncio.create_subprocess_exec(
        *(*wrapper, Path(sys.executable).with_name("homecrew"), "up"),
        env=inherited | crew.environ,
        stdout=subprocess.DEVNULL,
    )
    try:
        await answering(crew, *MEMBERS)
        yield Path(f"/proc/{psutil.Process(process.pid).children()[0].pid}/root")
    finally:
        for child in psutil.Process(process.pid).children():
            child.terminate()
        await process.wait()


@pytest.fixture
def scratch():
    """A TMPDIR whose path is short enough for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def fill(file):
    with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
        file.write_bytes(bytes(32 << 20))


def text(file):
    with suppress(OSError):  # The copy changes meanwhile.
        return file.read_text()
    return ""


async def notes(team):
    return [event["data"] for event in await team.crew.events("build")]


async def test_a_killed_manager_loses_no_step_doubles_none_and_leaves_no_process(team, tmp_path, scratch):
    crew, traps = team.crew, tmp_path / "bin"
    traps.mkdir()
    (traps / "git").write_text(GIT.format(folder=traps, git=shutil.which("git")))
    (traps / "git").chmod(0o755)
    await crew.start(*MEMBERS[1:])
    crew.environ |= {"PATH": f"{traps}:{os.environ['PATH']}", "TMPDIR": str(scratch)}
    slow = "import time\ntime.sleep(0.3)\n" + RIGHT
    team.says(code=[fenced(WRONG), fenced(slow)])

    async def resume():
        assert (await team.result(build_id))["status"] == "interrupted"
        answer = await crew.post(f"/builds/{build_id}/resume")
        assert answer.status_code == 202, answer.text

    async with manager(crew) as process:
        build_id = await team.start(REQUEST, tests=TESTS)
        await until(lambda: any(slow in text(file) for file in scratch.glob("**/project/twice.py")), 60)
        started = await until(lambda: psutil.Process(process.pid).children(recursive=True))
        process.kill()
    await until(lambda: not any(one.is_running() and one.status() != "zombie" for one in started))
    (team.folder() / "notes.txt").write_text("mine")

    for moment in ("before", "after"):
        (traps / moment).touch()
        async with manager(crew) as process:
            await resume()
            await process.wait()

    async with manager(crew):
        await resume()
        build = await team.result(build_id)
        rounds = [note["round"] for note in await notes(team) if "round" in note]
        files = [(await crew.get(f"/builds/app/files/twice.py?round={n}")).text for n in rounds]
    assert (build["status"], build["usage"]["turns"], len(team.asked["code"])) == ("verified", 2, 2)
    assert (rounds, files) == ([1, 2], [WRONG, slow])
    assert [(team.folder() / name).read_text() for name in ("twice.py", "notes.txt")] == [slow, "mine"]
    assert git(team.folder(), "log", "--format=%an", "--", "twice.py") == "Homecrew\n"
    assert git(team.folder(), "status", "--short") == "?? notes.txt\n"


@pytest.mark.parametrize(
    ("folder", "status", "cause"),
    [
        ("workspace", "failed", "space"),
        ("tmp", "failed", "No space|is full"),
        ("data", "interrupted", "disk"),
    ],
)
async def test_a_full_disk_is_named_and_the_build_goes_on_once_there_is_room(
    team, scratch, folder, status, cause
):
    crew, small = team.crew, scratch if folder == "tmp" else team.crew.home / folder
    crew.environ["TMPDIR"] = str(scratch)
    asked, answered = asyncio.Event(), asyncio.Event()
    team.says(code=[fenced(WRONG), lambda _: asked.set() or [answered, *streamed(fenced(RIGHT))]])
    async with team_on(crew, "--size", 16 << 20, "--tmpfs", small) as root:
        build_id = await team.start(REQUEST, tests=TESTS)
        await until(asked.is_set, 60)
        fill(filler := Path(f"{root}{small}/filler"))
        answered.set()
        build = await team.result(build_id)
        assert (build["status"], bool(re.search(cause, build["error"]))) == (status, True), build["error"]
        assert text(Path(f"{root}{team.folder()}/twice.py")) in ("", WRONG)
        filler.unlink()
        assert (await team.resume(build_id))["status"] == "verified"
        assert Path(f"{root}{team.folder()}/twice.py").read_text() == RIGHT


async def test_a_read_only_workspace_is_named_before_any_code_is_asked_for(team):
    team.folder().mkdir(parents=True)
    (team.folder() / "twice.py").write_text(WRONG)
    async with team_on(team.crew, "--ro-bind", team.folder().parent, team.folder().parent):
        builds = [await team.build(project=project) for project in ("app", "new")]
    assert [(build["status"], "Read-only" in build["error"]) for build in builds] == [("failed", True)] * 2
    assert not team.asked["code"]
