import asyncio
import sqlite3
from contextlib import closing
from datetime import timedelta, timezone

import pytest

from benchmarks.endurance.filler import fill
from services.manager.recordings import textfiles
from services.manager.recordings.record import Record
from shared.events import entry_for
from shared.messages import now
from tests.building import RIGHT, Builder, fenced
from tests.crew import RUDE, message, until
from tests.scripted_ollama import chunk, last_chunk


async def files_with(crew, word):
    """By another process, since closing a database's file here would drop the team's locks on it."""
    grep = await asyncio.create_subprocess_exec(
        "grep", "-rilD", "skip", word, ".", cwd=crew.home, stdout=asyncio.subprocess.PIPE
    )
    return {line.removeprefix("./") for line in (await grep.communicate())[0].decode().split()}


async def delete(crew, thread):
    return await crew.call("DELETE", f"/threads/{thread}")


async def test_a_deleted_thread_is_in_no_file_and_its_strike_stands(crew):
    await crew.send("A heron", threadId="other")
    crew.ollama.default = lambda request: "The pelican is noted."
    await crew.send("A pelican " * 2000, threadId="t")
    await crew.send("One pelican", threadId="t", summary=True)
    await crew.send(f"Pelican {RUDE}", threadId="t", sender="agent-phi3")
    await crew.post("/message", message("Pelican again", threadId="t"), at="agent-qwen")
    await crew.post("/threads/t/transcript", {"title": "birds"})
    await crew.get("/threads?q=pelican")
    assert {"logs/flagged.log", "data/agents/agent-qwen.db-wal"} < await files_with(crew, "pelican")

    assert (await delete(crew, "t")).json()["threads"] == 1
    assert await files_with(crew, "pelican") == set()
    assert not list(crew.home.glob("recordings/custom-projects/*"))
    assert [(await crew.get("/threads/t")).status_code, (await delete(crew, "t")).status_code] == [404, 404]
    assert [event["kind"] for event in await crew.events()] == ["message", "message", "deleted"]
    assert "A heron" in crew.recording()

    await crew.restart("manager")
    assert await crew.warnings("agent-phi3") == 1
    reply = (await crew.send("An egret", threadId="t")).json()["agentResponse"]
    assert "An egret" in (await crew.get(f"/messages/{reply['id']}")).text
    for word, found in (("heron", "other"), ("egret", "t")):
        assert [one["id"] for one in (await crew.get(f"/threads?q={word}")).json()["threads"]] == [found]


async def test_old_threads_go_and_the_files_still_match_the_record(idle_crew):
    await fill(idle_crew.settings, 600, days=10)
    crew = await idle_crew.start("manager")
    limit = now() - timedelta(days=5)
    latest = {event["threadId"]: event["at"] for event in await crew.events() if "threadId" in event}
    recent = {thread for thread, at in latest.items() if at >= f"{limit:%Y-%m-%dT%H:%M:%S}"}

    in_india = limit.astimezone(timezone(timedelta(hours=5.5)))
    planned = (await crew.get("/deletion", params={"before": in_india.isoformat()})).json()
    assert (await crew.call("DELETE", "/threads", params={"before": limit.isoformat()})).json() == planned
    assert 0 < planned["threads"] == len(latest) - len(recent)
    assert {one["id"] for one in (await crew.get("/threads?limit=1000")).json()["threads"]} == recent
    await crew.stop()
    async with Record.open(crew.settings) as record:
        assert crew.recording() == "".join(map(entry_for, await record.events(limit=-1)))


@pytest.mark.parametrize("query", ["", "?before=soon", "?before=2100-01-01&agent=agent-qwen"])
async def test_a_doubtful_request_deletes_nothing(idle_crew, query):
    crew = await idle_crew.start("manager")
    await crew.send(to="manager", threadId="t")
    assert (await crew.call("DELETE", f"/threads{query}")).status_code == 400
    assert (await crew.get("/threads/t")).status_code == 200


async def test_a_thread_in_use_stays(crew):
    gate = asyncio.Event()
    crew.ollama.say([gate, chunk("Done."), last_chunk()])
    sending = asyncio.create_task(crew.send(threadId="t"))
    await until(lambda: crew.ollama.chats)
    assert (await delete(crew, "t")).status_code == 409
    assert (await crew.call("DELETE", "/threads?before=2100-01-01")).json()["inUse"] == ["t"]
    gate.set()
    assert (await sending).status_code == 200


async def test_an_agent_that_was_away_forgets_when_it_is_back(crew):
    await crew.post("/message", message("A pelican", threadId="t"), at="agent-qwen")
    await crew.stop("agent-qwen")
    assert (await delete(crew, "t")).json()["agentsAway"] == ["agent-qwen"]
    await crew.start("agent-qwen")

    async def is_forgotten():
        return not await files_with(crew, "pelican")

    assert await until(is_forgotten)


async def test_a_note_that_is_handed_over_again_does_not_bring_a_thread_back(idle_crew):
    crew, journal = await idle_crew.start("agent-qwen"), idle_crew.home / "data/agents/agent-qwen.db"
    await crew.post("/message", message("A pelican", threadId="t"), at="agent-qwen")
    await crew.stop()
    before_the_handover = journal.read_bytes()
    await crew.start("manager", "agent-qwen")
    await until(lambda: crew.events("message"))
    await crew.post("/agents/agent-qwen/sync")
    await crew.stop("agent-qwen")
    journal.write_bytes(before_the_handover)
    await delete(crew, "t")
    await crew.start("agent-qwen")
    await crew.post("/agents/agent-qwen/sync")
    assert await files_with(crew, "pelican") == set()


async def test_an_interrupted_deletion_says_so_and_is_finished_at_the_next_start(idle_crew, monkeypatch):
    def refuse(path, threads):
        raise PermissionError(13, "Permission denied")

    crew = await idle_crew.start("manager")
    await crew.send("A pelican", to="manager", threadId="t")
    with monkeypatch.context() as patch:
        patch.setattr(textfiles, "erase", refuse)
        failed = await delete(crew, "t")
    assert (failed.status_code, "may still be on the disk" in failed.json()["error"]) == (503, True)
    await crew.restart()
    assert await files_with(crew, "pelican") == set()


async def test_a_build_goes_with_its_thread_and_its_project_stays(crew):
    team = await Builder(crew).needs("python")
    team.says(code=[fenced(RIGHT)])
    build = await team.build("Write double(n) in twice.py for a pelican. double(2) == 4.", rounds=1)
    assert (await delete(crew, build["id"])).json()["builds"] == 1
    assert {path.split("/")[0] for path in await files_with(crew, "pelican")} == {"workspace"}
    assert (await crew.get("/builds")).json() == []


async def test_deletion_knows_every_table(idle_crew):
    """Whoever adds a table decides here, and in deletion.py, whether it holds anything of a thread."""
    async with Record.open(idle_crew.settings) as record:
        path = record.database.path
    with closing(sqlite3.connect(path)) as database:
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")}
    cleared = {"messages", "prompts", "events", "recaps", "threads", "builds", "build_steps"}
    cleared |= {"chat_turns", "a2a_tasks", "side_calls"}
    cleared |= {"erasing", "forgetting", *(name for name in tables if name.startswith("search"))}
    assert tables - cleared == {
        "allowed",
        "strikes",
        "reinstatements",
        "mirrored",
        "indexed",
        "scrubbing",
        "sqlite_sequence",
    }


async def test_the_command_deletes_nothing_unasked(crew):
    await crew.send(threadId="t")
    unasked = await crew.command("threads", "delete", "t")
    assert (unasked.code, "1 thread with 2 messages" in unasked.err, "--yes" in unasked.err) == (
        1,
        True,
        True,
    )
    ran = await crew.command("threads", "delete", "--before", "2100-01-01", "--yes")
    assert ran.out == "Deleted 1 thread with 2 messages.\n"
