"""`homecrew mcp` in a process of its own, through the SDK's client."""

import asyncio
import json
import os

from mcp import Client, StdioServerParameters

from tests.building import RIGHT, USER_TEST, WRONG, fenced, repository
from tests.crew import HOMECREW, RUDE, on_module_crew, until
from tests.scripted_ollama import chunk, last_chunk

pytestmark = on_module_crew
FILES = {"twice.py": WRONG, "tests/test_twice.py": USER_TEST}


def connect(crew, folder, *options, **settings):
    environ = dict(os.environ) | crew.environ
    return Client(
        StdioServerParameters(command=str(HOMECREW), args=["mcp", *options], env=environ, cwd=folder),
        **settings,
    )


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def failure(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def test_an_assistant_has_a_fault_fixed_reads_the_diff_applies_it_and_has_it_reviewed(
    module_team, tmp_path
):
    repo, gate, steps = repository(tmp_path / "shop", FILES), asyncio.Event(), []
    verdict = json.dumps({"difference": "It doubles.", "verdict": "correct"})
    module_team.says(code=[[gate, chunk(fenced(RIGHT)), last_chunk()]], review=[verdict])

    async def on_progress(progress, total, message):
        steps.append((progress, message))
        gate.set()

    async with connect(module_team.crew, repo) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert tools.keys() == {"fix", "build", "review", "ask", "result", "diff", "apply", "cancel"}
        assert [name for name, tool in tools.items() if tool.annotations.destructive_hint] == ["apply"]

        running = await call(client, "fix", wait=0)
        assert running["status"] == "running"
        result = await client.call_tool("result", {"id": running["id"]}, progress_callback=on_progress)
        assert (result.structured_content["status"], (repo / "twice.py").read_text()) == ("verified", WRONG)
        assert (steps == sorted(steps), "Your tests: 1 found, 1 passed" in str(steps)) == (True, True)
        assert "+    return 2 * n" in (await call(client, "diff", id=running["id"]))["result"]
        assert (await call(client, "apply", id=running["id"]))["applied"]
        assert (repo / "twice.py").read_text() == RIGHT

        review = await call(client, "review")
        assert (review["status"], review["read"], review["findings"]) == ("reviewed", ["twice.py"], [])
        assert await call(client, "result", id=review["id"]) == review

        answer = await call(client, "ask", question="Why?", agent="navigator")
        assert answer["replies"] == [{"from": "Project Navigator", "content": "That sounds fine."}]
        assert "Moderation refused" in await failure(client, "ask", question=RUDE)
        assert "There is no build" in await failure(client, "result", id="unknown")
        assert "not a git repository" in await failure(client, "fix", repo=str(tmp_path))


async def test_an_older_client_is_kept_to_one_repository_and_can_cancel(module_team, tmp_path):
    repo, other, crew = (
        repository(tmp_path / "shop", FILES),
        repository(tmp_path / "other", FILES),
        module_team.crew,
    )
    module_team.says(code=[[chunk("Let me"), 60]])
    foreign = await module_team.start("", None, repo=str(other))
    await crew.post(f"/builds/{foreign}/cancel")
    async with connect(crew, tmp_path, "--repo", str(repo), mode="legacy") as client:
        assert "alone" in await failure(client, "fix", repo=str(other))
        assert "alone" in await failure(client, "diff", id=foreign)

        running = await call(client, "build", request="Add triple.", wait=0)
        assert (await call(client, "cancel", id=running["id"]))["status"] == "cancelled"

        waiting = asyncio.create_task(call(client, "fix"))
        await until(lambda: module_team.asked["code"])
        waiting.cancel()
        latest, *_ = (await crew.get("/builds")).json()
        assert (await module_team.result(latest["id"]))["status"] == "cancelled"
