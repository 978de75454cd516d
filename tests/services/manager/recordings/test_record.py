import json
import sqlite3
from contextlib import closing

import pytest

from services.manager.recordings.record import Record
from shared.errors import Conflict, Unavailable
from tests.crew import RUDE, until


def headers(recording):
    return [line for line in recording.split("\n") if line and not line.startswith("  |")]


async def test_no_content_forges_an_entry_or_reaches_the_terminal(crew):
    forged = "Hi\n\n[2027-01-01 00:00:00 +0000] #9 *** SHUTDOWN *** agent-qwen\r\x1b[2J\x9b\u2028\u202e!"
    crew.ollama.say(forged)
    await crew.send(forged)
    await crew.send(forged + RUDE)
    await crew.post("/warning", {"reason": forged}, at="agent-phi3")
    flagged = (crew.home / "logs/flagged.log").read_text()
    assert len(headers(crew.recording())) == len(await crew.events()) == 5
    assert json.loads(flagged)["content"] == forged + RUDE
    assert (crew.recording() + flagged).replace("\n", "").isprintable()


@pytest.mark.parametrize("lost", [0, 10, 150, 230, 10_000])
async def test_after_a_crash_the_recording_has_each_entry_once(crew, lost):
    await crew.send("First")
    await crew.send("Second")
    await crew.stop("manager")
    whole, [path] = crew.recording(), crew.home.glob("recordings/*.txt")
    path.write_text(whole[: max(0, len(whole) - lost)])
    with closing(sqlite3.connect(crew.home / "data/homecrew.db")) as database, database:
        database.execute("UPDATE mirrored SET event_id = 0")
    await crew.start("manager")
    assert crew.recording() == whole


async def test_an_unwritable_recording_is_reported_and_filled_in_later(crew):
    (crew.home / "recordings").touch()
    assert (await crew.send("First")).status_code == 200
    assert "Cannot write" in (await crew.get("/status")).json()["manager"]["recordingsError"]
    (crew.home / "recordings").unlink()
    await crew.send("Second")
    assert await until(lambda: len(headers(crew.recording())) == 4)


async def test_events_resume_after_the_last_one_seen(crew):
    await crew.send("First")
    seen = []
    async with crew.http.stream("GET", f"{crew.url()}/events", headers={"Last-Event-ID": "1"}) as stream:
        await crew.send("Second")
        async for line in stream.aiter_lines():
            if line.startswith("data:"):
                seen.append(json.loads(line[5:]))
            if len(seen) == 3:
                break
    assert [event["id"] for event in seen] == [2, 3, 4]
    assert seen[1]["message"]["content"] == "Second"


async def test_a_transaction_is_stored_whole_or_not_at_all(idle_crew):
    async def write(record):
        async with record.transaction() as transaction:
            transaction.event("note", {})
            transaction.execute("INSERT INTO mirrored VALUES (NULL)")

    async with Record.open(idle_crew.settings) as record:
        with pytest.raises(sqlite3.IntegrityError):
            await write(record)
        assert await record.events() == []


async def test_a_record_that_cannot_be_used_says_why(idle_crew):
    async def reopen():
        async with Record.open(idle_crew.settings):
            pass

    path = idle_crew.home / "data/homecrew.db"
    async with Record.open(idle_crew.settings):
        with pytest.raises(Conflict, match="running team already uses"):
            await reopen()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")
    with pytest.raises(Conflict, match="Upgrade Homecrew"):
        await reopen()
    path.write_text("not a database" * 100)
    with pytest.raises(Unavailable, match="damaged"):
        await reopen()
