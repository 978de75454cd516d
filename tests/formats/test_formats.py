"""Every format that was ever stored still opens, whole."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from shared.database import Database
from shared.errors import Conflict
from tests.crew import RUDE, message
from tests.formats.sample import DATABASES, SAMPLES

MIGRATIONS = {kind: Path(__file__).parents[2] / folder for kind, (_, folder) in DATABASES.items()}
VERSIONS = {
    kind: [int(step.name[:3]) for step in folder.glob("*.sql")] for kind, folder in MIGRATIONS.items()
}


def placed(kind, version, home):
    sample, path = SAMPLES / f"{kind}-{version}.db", home / DATABASES[kind][0]
    assert sample.exists(), "A new format needs its sample. Run `python -m tests.formats.sample`."
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(sample, path))


async def schema(path, kind):
    async with Database.open(path, MIGRATIONS[kind]) as database:
        rows = await database.rows("SELECT name, sql FROM sqlite_schema WHERE name NOT LIKE 'search_%'")
        return dict(map(tuple, rows))


@pytest.mark.parametrize(("kind", "version"), [(kind, n) for kind in VERSIONS for n in VERSIONS[kind]])
async def test_a_sample_is_upgraded_to_exactly_todays_format(tmp_path, kind, version):
    upgraded, new = (
        await schema(placed(kind, version, tmp_path), kind),
        await schema(tmp_path / "new.db", kind),
    )
    assert upgraded == new, (
        "A migration was edited. Add a new one, or remake the sample of an unreleased one."
    )


@pytest.mark.parametrize("version", VERSIONS["record"])
async def test_all_of_a_stored_record_is_read_and_worked_on(idle_crew, version):
    with closing(sqlite3.connect(placed("record", version, idle_crew.home))) as sample:
        messages = sample.execute("SELECT id, content FROM messages WHERE kind != 'blocked'").fetchall()
        events = [event for (event,) in sample.execute("SELECT id FROM events ORDER BY id")]
    crew = await idle_crew.start("manager", "agent-qwen")
    assert [event["id"] for event in await crew.events()] == events
    for message_id, content in messages:
        assert (await crew.get(f"/messages/{message_id}")).json()["message"]["content"] == content
    assert (await crew.get("/flags/rude")).json()["message"]["content"] == RUDE
    assert await crew.warnings("agent-phi3") == 1
    assert [one["id"] for one in (await crew.get("/threads?q=pelican")).json()["threads"]] == ["talk"]
    builds = (await crew.get("/builds")).json()
    assert {one["project"]: one["status"] for one in builds} == {
        "finished": "verified",
        "interrupted": "interrupted",
    }

    assert (await crew.send("Remember the pelican.", id="first")).json()["summary"]
    assert not crew.ollama.chats
    await crew.send(threadId="talk")
    assert "你好" in str(crew.ollama.chats)


@pytest.mark.parametrize("version", VERSIONS["journal"])
async def test_all_of_a_stored_journal_reaches_the_manager(idle_crew, version):
    placed("journal", version, idle_crew.home)
    crew = await idle_crew.start("manager", "agent-qwen")
    again = await crew.post("/message", message("While you were away.", id="direct"), at="agent-qwen")
    assert (again.status_code, crew.ollama.chats) == (200, [])
    await crew.post("/agents/agent-qwen/sync")
    assert [event["kind"] for event in await crew.events()] == ["message", "message", "warning"]


@pytest.mark.parametrize("kind", DATABASES)
async def test_a_newer_format_is_refused_and_left_as_it_is(tmp_path, kind):
    path = placed(kind, max(VERSIONS[kind]), tmp_path)
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"PRAGMA user_version = {max(VERSIONS[kind]) + 1}")
    before = path.read_bytes()
    with pytest.raises(Conflict, match="Upgrade Homecrew"):
        await schema(path, kind)
    assert path.read_bytes() == before
