"""The operator's MCP servers in the tool loop."""

import asyncio
import json
import sys

import pytest
import pytest_asyncio
import uvicorn

from services.manager.builds.tools.listed import listed_servers
from shared.errors import HomecrewError
from shared.settings import load_settings
from tests.building import RIGHT, Builder, repository
from tests.crew import free_ports, on_module_crew, shared_crew, until
from tests.scripted_ollama import chunk, natively
from tests.services.manager.builds.tools import notebook_server
from tests.trees import put

KEY = "plain words that open the notebook"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def module_crew(tmp_path_factory):
    models = {"tiny:latest": {"capabilities": ["completion", "tools"]}}
    async with shared_crew(tmp_path_factory.mktemp("home"), models, NOTEBOOK_KEY=KEY) as crew:
        await Builder(crew).needs("python")
        yield crew


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def url():
    [port] = free_ports(1)
    app = notebook_server.server.streamable_http_app()
    server = uvicorn.Server(
        uvicorn.Config(app, port=port, ws="none", log_config=None, timeout_graceful_shutdown=1)
    )
    serving = asyncio.create_task(server.serve())
    await until(lambda: server.started)
    yield f"http://127.0.0.1:{port}/mcp"
    server.should_exit = True
    await serving


def listing(team, text):
    (team.crew.home / "mcp.toml").write_text(text)


async def start(team, tmp_path, **fields):
    repo = repository(tmp_path / "shop", {"twice.py": RIGHT})
    return await team.start("Add triple.", None, repo=str(repo), rounds=1, phase="generate", **fields)


def results(team):
    return [turn["content"] for turn in team.asked["code"][-1]["messages"] if turn["role"] == "tool"]


@on_module_crew
async def test_output_is_bounded_masked_data_and_a_server_that_dies_fails_one_call(module_team, tmp_path):
    listing(
        module_team,
        f"""
        [servers.book]
        command = {json.dumps(sys.executable)}
        args = [{json.dumps(notebook_server.__file__)}]
        env = {{ NOTEBOOK_KEY = "${{NOTEBOOK_KEY}}" }}
        tools = ["look_up", "die", "jot"]
        [servers.absent]
        command = "./no-such-program"
        [servers.reviewers]
        command = "./never-started"
        agents = ["CodeQualifier"]
        """,
    )
    notes = tmp_path / "notes"
    calls = [("book__die", {}), ("book__look_up", {"word": "double"}), ("book__look_up", {"word": "x"})]
    module_team.says(
        code=[natively(*calls, ("book__jot", {"file": str(notes)}), ("book__hang", {})), "No more."]
    )
    build = await module_team.result(await start(module_team, tmp_path))
    offered = [tool["function"]["name"] for tool in module_team.asked["code"][0]["tools"]]
    assert [name for name in offered if "__" in name] == ["book__look_up", "book__jot", "book__die"]
    died, found, unknown, unapproved, unlisted = results(module_team)
    assert ("cannot be used" in died, "No such word." in unknown, "no such tool" in unlisted) == (True,) * 3
    assert ("Twice as much." in found, " None And so on." in found, len(found) < 3000) == (True,) * 3
    assert ("not approved" in unapproved, notes.exists(), build["changed"]) == (True, False, [])
    told = json.dumps(await module_team.crew.events())
    assert KEY not in told + found
    assert ("without the tools of absent" in told, "reviewers" in told) == (True, False)


@on_module_crew
async def test_a_server_at_a_url_gets_its_headers_and_one_that_hangs_fails_one_call(
    module_team, url, tmp_path
):
    listing(module_team, f'[servers.web]\nurl = "{url}"\nheaders = {{ X-User = "Ada" }}\nseconds = 1')
    module_team.says(code=[natively(("web__hang", {}), ("web__whose", {})), "No more."])
    await module_team.result(await start(module_team, tmp_path))
    hung, whose = results(module_team)
    assert ("no answer in 1 s" in hung, whose.endswith("\nAda")) == (True, True)


@on_module_crew
async def test_each_change_needs_its_own_yes_and_a_resumed_build_does_not_repeat_it(
    module_team, url, tmp_path
):
    listing(module_team, f'[servers.web]\nurl = "{url}"')
    crew, notes = module_team.crew, tmp_path / "notes"
    jot = natively(("web__jot", {"file": str(notes)}))
    module_team.says(code=[jot, jot, [chunk("Let me"), 60], "No more."])
    build_id = await start(module_team, tmp_path, interactive=True)

    async def open_question():
        return (await crew.get(f"/builds/{build_id}")).json().get("question")

    for text, answer in [
        ("Let the team call web__jot?", "yes"),
        ("Let the team call web__jot again (call 2)?", "no"),
    ]:
        question = await until(open_question)
        assert (question["text"], str(notes) in question["details"]) == (text, True)
        await crew.post(f"/builds/{build_id}/answer", {"question": question["id"], "answer": answer})
    await until(lambda: len(module_team.asked["code"]) == 3)
    await crew.post(f"/builds/{build_id}/cancel")
    await module_team.resume(build_id)
    assert (notes.read_text(), "before the build was resumed" in results(module_team)[0]) == ("note\n", True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[servers.a]", "either command"),
        ('[servers.a]\ncommand = "a"\nheaders = { A = "b" }', "headers with url"),
        ('[servers.a]\ncomand = "a"', "the nearest is command"),
        ('[servers.a]\ncommand = "a"\nagents = ["nobody"]', "servers.a.agents: There is no agent"),
        ('[servers.a]\ncommand = "a"\nenv = { A = "${UNSET}" }', "which is not set"),
    ],
)
def test_a_wrong_list_is_refused_with_the_cause(tmp_path, text, cause):
    put(tmp_path, {"mcp.toml": text})
    with pytest.raises(HomecrewError, match=cause):
        listed_servers(load_settings({"HOMECREW_HOME": str(tmp_path)}))


def test_a_repository_cannot_add_a_server(tmp_path):
    home = repository(tmp_path / "shop", {"mcp.toml": '[servers.a]\ncommand = "a"'})
    with pytest.raises(HomecrewError, match="git tracks"):
        listed_servers(load_settings({"HOMECREW_HOME": str(home)}))
