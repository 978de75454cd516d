"""What the machine and other programs do to a running team."""

import asyncio
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import asynccontextmanager, closing, suppress
from datetime import datetime, timedelta
from pathlib import Path

import httpx
import pytest

from benchmarks.endurance.filler import fill
from services.manager.recordings import record
from shared import database
from tests.crew import RUDE, Crew, message, until
from tests.needs import need

PRIVATE = ["unshare", "--map-root-user", "--mount"]


@asynccontextmanager
async def on_its_own_disk(crew, options, *arguments):
    """The real command, with a small disk that only it has mounted on the home."""
    mounting = [*PRIVATE, "sh", "-c", f'mount -t tmpfs -o {options} tmpfs "$0" && exec "$@"', crew.home]
    can_mount = shutil.which("unshare") and not await asyncio.to_thread(subprocess.call, [*mounting, "true"])
    need(can_mount, "unshare and user namespaces")
    process = await asyncio.create_subprocess_exec(
        *(*mounting, Path(sys.executable).with_name("homecrew"), *arguments),
        env={name: value for name, value in os.environ.items() if not name.startswith("HOMECREW")}
        | crew.environ,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()


async def test_a_full_disk_acknowledges_nothing_and_the_team_goes_on_when_there_is_room(idle_crew):
    crew = idle_crew

    async def is_up():
        with suppress(httpx.HTTPError):
            return await crew.get("/status")

    async with on_its_own_disk(crew, "size=8m", "serve", "manager") as manager:
        await until(is_up, 60)
        home = Path(f"/proc/{manager.pid}/root{crew.home}")

        def fill_the_disk(request):
            with pytest.raises(OSError, match="No space"):
                (home / "ballast").write_bytes(bytes(9_000_000))
            return "A reply that cannot be stored."

        await crew.send("Before", to="manager", threadId="t")
        crew.ollama.say(fill_the_disk)
        for refused in (
            await crew.send("During", to="manager", id="m", threadId="t"),
            await crew.send(RUDE, to="manager", sender="agent-phi3"),
            await crew.post("/agents/agent-phi3/warning"),
            await crew.call("DELETE", "/threads/t"),
            await crew.get("/backup"),
        ):
            assert (refused.status_code, "room" in refused.json()["error"]) == (503, True)
        assert await crew.warnings("agent-phi3") == 0
        assert (await crew.get("/threads")).status_code == 200

        (home / "ballast").unlink()
        assert (await crew.send("During", to="manager", id="m", threadId="t")).status_code == 200
        said = [one["content"] for one in (await crew.get("/threads/t")).json()["messages"]]
        assert said == ["Before", "That sounds fine.", "During", "That sounds fine."]
        assert "".join(day.read_text() for day in home.glob("recordings/*.txt")).count("[thread t]") == 4


@pytest.mark.parametrize(("options", "cause"), [("ro", "Read-only"), ("size=16k", "room")])
async def test_a_home_that_cannot_be_written_is_one_clear_line(idle_crew, options, cause):
    async with on_its_own_disk(idle_crew, options, "up") as up, asyncio.timeout(60):
        errors = (await up.communicate())[1].decode()
    assert (up.returncode, errors.count("\n"), cause in errors, str(idle_crew.home) in errors) == (
        1,
        1,
        True,
        True,
    )


@pytest.mark.parametrize(("file", "at"), [("homecrew.db", "manager"), ("agents/agent-qwen.db", "agent-qwen")])
async def test_a_locked_database_refuses_until_it_is_free(idle_crew, monkeypatch, file, at):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0.05)
    crew = await idle_crew.start("manager", "agent-qwen")
    with closing(sqlite3.connect(crew.home / "data" / file)) as other:
        other.execute("BEGIN IMMEDIATE")
        refused = await crew.post("/message", message(id="m"), at=at)
        assert (refused.status_code, "Another program" in refused.json()["error"]) == (503, True)
        assert (await crew.get("/status", at=at)).status_code == 200
    assert (await crew.post("/message", message(id="m"), at=at)).status_code == 200


async def test_damage_in_the_middle_of_the_record_is_named(idle_crew):
    await fill(idle_crew.settings, 50)
    path = idle_crew.home / "data/homecrew.db"
    with closing(sqlite3.connect(path)) as other:
        [(page,)] = other.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'messages'")
    with path.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(bytes(4096))
    crew = await idle_crew.start("manager")
    for refused in (await crew.send(to="manager"), await crew.get("/log"), await crew.get("/backup")):
        assert (refused.status_code, "is damaged" in refused.json()["error"]) == (503, True)


@pytest.mark.parametrize("file", ["homecrew.db", "homecrew.db-wal"])
async def test_nothing_is_acknowledged_into_a_file_that_is_gone(idle_crew, file):
    crew = await idle_crew.start("manager")
    moved = (crew.home / "data" / file).rename(crew.home / "moved")
    refused = await crew.send(to="manager")
    assert (refused.status_code, "moved or deleted" in refused.json()["error"]) == (503, True)
    moved.rename(crew.home / "data" / file)
    assert (await crew.send(to="manager")).status_code == 200


async def test_a_second_team_on_the_home_is_refused_and_harms_nothing(crew):
    second = Crew(crew.home, crew.ollama)
    async with second.http:
        ran = await second.command("up")
    assert (ran.code, ran.err.count("\n"), "A running team already uses" in ran.err) == (1, 1, True)
    assert (await crew.send()).status_code == 200


async def test_at_midnight_the_talk_goes_on_in_the_next_days_file(idle_crew, monkeypatch):
    clock = [datetime(2030, 12, 31, 23, 59, 59).astimezone()]
    monkeypatch.setattr(record, "now", lambda: clock[-1])
    crew = await idle_crew.start("manager")
    crew.ollama.say(lambda request: clock.append(clock[0] + timedelta(seconds=2)) or "Happy new year.")
    await crew.send("Is it time?", to="manager", threadId="t")
    await crew.restart()
    days = {day.stem[-10:]: day.read_text() for day in crew.home.glob("recordings/*.txt")}
    assert {day: text.split("  | ")[1:] for day, text in days.items()} == {
        "2030-12-31": ["Is it time?\n\n"],
        "2031-01-01": ["Happy new year.\n\n"],
    }


async def test_recordings_that_are_deleted_in_use_begin_again(idle_crew):
    crew = await idle_crew.start("manager")
    await crew.send(f"First. {RUDE}", to="manager")
    for folder in ("recordings", "logs"):
        shutil.rmtree(crew.home / folder)
    await crew.send(f"Second. {RUDE}", to="manager")
    await crew.restart()
    assert json.loads((crew.home / "logs/flagged.log").read_text())["content"].startswith("Second.")
    assert crew.recording().count("*** FLAGGED ***") == 1
    assert len(await crew.events("flag")) == 2


async def test_a_client_that_stops_reading_holds_up_nobody_and_misses_nothing(idle_crew):
    await fill(idle_crew.settings, 2)
    with closing(sqlite3.connect(idle_crew.home / "data/homecrew.db")) as other, other:
        # 20 MB, which is more than the sockets between the two can hold.
        data = json.dumps({"text": "word " * 10_000})
        other.executemany(
            "INSERT INTO events (at, kind, data) VALUES ('2027-01-01T00:00Z', 'note', ?)", [[data]] * 400
        )
        other.execute("UPDATE mirrored SET event_id = (SELECT max(id) FROM events)")
    crew = await idle_crew.start("manager")
    reader, writer = await asyncio.open_connection("127.0.0.1", httpx.URL(crew.url()).port, limit=2**17)
    writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**17)
    with closing(writer):
        writer.write(b"GET /events?after=0 HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        await reader.readline()
        for _ in range(5):
            assert (await crew.send(to="manager")).status_code == 200
        last, seen = (await crew.get("/log?limit=1")).json()["lastEventId"], []
        async with asyncio.timeout(60):
            while last not in seen[-1:]:
                if (line := await reader.readline()).startswith(b"id:"):
                    seen.append(int(line[3:]))
    assert seen == list(range(1, last + 1))
