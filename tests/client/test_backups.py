import asyncio
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.crew import RUDE, Crew


async def test_a_backup_taken_under_load_is_restored_in_another_home(crew, tmp_path):
    await crew.send("A pelican", threadId="t")
    await crew.send(RUDE, sender="agent-phi3")
    before = crew.recording()
    backing_up = asyncio.create_task(crew.command("backup", str(tmp_path), "--json"))
    while not backing_up.done():
        await crew.send()
        await asyncio.sleep(0.02)
    made = backing_up.result().json

    (tmp_path / "elsewhere").mkdir()
    other = Crew(tmp_path / "elsewhere", crew.ollama)
    async with other.http:
        restored = await other.command("restore", made["path"], "--json")
        assert restored.json == {"messages": made["messages"], "replaced": None}
        await other.start("manager")
        try:
            assert await other.warnings("agent-phi3") == 1
            assert (await other.get("/threads?q=pelican")).json()["threads"][0]["id"] == "t"
        finally:
            await other.stop()
    assert other.recording().startswith(before)
    assert crew.recording().startswith(other.recording())


async def test_restoring_after_a_crash_keeps_the_old_record_and_its_log_apart(idle_crew, tmp_path):
    crew, backup = await idle_crew.start("manager"), tmp_path / "backup.db"
    await crew.send("First", to="manager")
    backup.write_bytes((await crew.get("/backup")).content)
    await crew.send("Second", to="manager")
    assert "A running team" in (await crew.command("restore", str(backup))).err
    shutil.copy(crew.home / "data/homecrew.db-wal", tmp_path)
    await crew.stop()
    shutil.copy(tmp_path / "homecrew.db-wal", crew.home / "data")

    assert (await crew.command("restore", str(backup))).code == 0
    assert {path.name for path in crew.home.glob("data/replaced-*/*")} == {"homecrew.db", "homecrew.db-wal"}
    await crew.start("manager")
    await crew.send("Third", to="manager")
    assert [event["message"]["content"] for event in await crew.events()][::2] == ["First", "Third"]
    assert [crew.recording().count(word) for word in ("First", "Second", "Third")] == [1, 1, 1]


async def test_a_record_that_is_restored_brings_what_is_in_its_log(idle_crew, tmp_path):
    crew = await idle_crew.start("manager")
    await crew.send("First", to="manager")
    crashed = shutil.copytree(crew.home / "data", tmp_path / "crashed")
    await crew.stop()
    assert (await crew.command("restore", str(crashed / "homecrew.db"), "--json")).json["messages"] == 2
    assert not list(crew.home.glob("data/.*"))
    await crew.start("manager")
    assert (await crew.events())[0]["message"]["content"] == "First"


async def test_a_backup_of_a_newer_format_replaces_nothing(idle_crew, tmp_path):
    with closing(sqlite3.connect(tmp_path / "newer.db")) as newer:
        newer.executescript("CREATE TABLE messages (digest); PRAGMA user_version = 99")
    ran = await idle_crew.command("restore", str(tmp_path / "newer.db"))
    assert (ran.code, "Upgrade Homecrew" in ran.err) == (1, True)
    assert not (idle_crew.home / "data/homecrew.db").exists()


@pytest.mark.parametrize(
    "command",
    [
        "backup",
        "threads delete --before 2100-01-01 --yes",
        "build Anything --project a --fresh",
        "ask manager Hello",
        "reinstate navigator",
        "status",
        "log",
    ],
)
async def test_another_home_is_not_taken_for_the_one_named(idle_crew, tmp_path, command):
    crew = await idle_crew.start("manager")
    await crew.send(to="manager", threadId="t")
    crew.environ["HOMECREW_HOME"] = str(tmp_path / "scratch")
    ran = await crew.command(*command.split())
    assert (ran.code, "has its home in" in ran.err) == (1, True)
    assert (await crew.get("/threads/t")).status_code == 200


@pytest.mark.parametrize("kept", [0, 0.5])
async def test_a_backup_that_is_not_whole_replaces_nothing(idle_crew, tmp_path, kept):
    crew = await idle_crew.start("manager")
    whole = (await crew.get("/backup")).content
    await crew.stop()
    (tmp_path / "cut.db").write_bytes(whole[: int(len(whole) * kept)])
    files = sorted(crew.home.glob("data/*"))
    ran = await crew.command("restore", str(tmp_path / "cut.db"))
    assert (ran.code, "not a whole backup" in ran.err, sorted(crew.home.glob("data/*"))) == (1, True, files)


async def test_a_backup_overwrites_nothing(idle_crew):
    (idle_crew.home / "mine.db").write_text("Mine")
    assert (await idle_crew.command("backup", "mine.db")).code == 1
    assert (idle_crew.home / "mine.db").read_text() == "Mine"


@pytest.mark.parametrize(
    ("target", "cause"),
    [("copy.db", "There is no record"), ("unmounted/", "No such file"), ("~no-such-user/a.db", "not known")],
)
async def test_a_backup_from_or_to_the_wrong_place_is_an_error(idle_crew, target, cause):
    ran = await idle_crew.command("backup", target)
    assert (ran.code, cause in ran.err, ran.err.count("\n")) == (1, True, 1)
    assert not list(idle_crew.home.iterdir())
