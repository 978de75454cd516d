"""What a build leaves behind, and what an order would do, over HTTP."""

import io
import json
import shutil
import zipfile
from urllib.parse import quote

from tests.building import DOUBLE, RIGHT, USER_TEST, WRONG, calling, fenced, repository
from tests.scripted_ollama import text_of
from tests.trees import put

TESTS = {"test_mine.py": USER_TEST}


async def test_files_diffs_and_the_zip_are_those_that_the_build_left(team):
    put(team.folder(), {"notes é.txt": "mine\n", "logo.png": b"\x89PNG\0\xff"})
    team.says(code=[fenced(WRONG), fenced(RIGHT)])
    at, get = f"/builds/{(await team.build(tests=TESTS))['id']}", team.crew.get
    put(team.folder(), {"twice.py": "changed since"})

    listed = {file["path"]: file.get("change") for file in (await get(f"{at}/files")).json()}
    assert listed == {"logo.png": None, "notes é.txt": None, "test_mine.py": None, "twice.py": "added"}
    file = await get(f"{at}/files/twice.py")
    assert (file.text, file.headers["content-type"]) == (RIGHT, "application/octet-stream")
    assert (await get(f"{at}/files/twice.py?round=1")).text == WRONG
    patch = "@@ -1,2 +1,2 @@\n def double(n):\n-    return n + 2\n+    return 2 * n\n"
    assert (await get(f"{at}/diff?round=2")).json() == [
        {"path": "twice.py", "change": "changed", "patch": patch}
    ]
    assert (await get(f"{at}/diff?round=3")).status_code == 404
    archive = zipfile.ZipFile(io.BytesIO((await get(f"{at}/zip")).content))
    assert archive.namelist() == [f"app/{name}" for name in listed]
    assert (archive.read("app/twice.py").decode(), archive.read("app/logo.png")) == (RIGHT, b"\x89PNG\0\xff")
    assert "Round generate 2" in (await get("/projects/app/log")).text

    shutil.rmtree(team.folder())
    assert (await get(f"{at}/files/twice.py")).text == RIGHT


async def test_no_path_or_link_leads_out_of_the_project(team):
    outside, get = team.crew.home / "outside", team.crew.get
    put(outside, {"run.log": "private", "prompts.toml": 'generate = "private"'})
    team.folder().mkdir(parents=True)
    (team.folder() / "lib").symlink_to(outside)
    (team.folder() / "run.log").symlink_to(outside / "run.log")
    (team.folder() / "linked.txt").symlink_to(outside / "run.log")
    team.folder("linked").symlink_to(outside)
    team.says(code=[fenced(RIGHT)])
    await team.build(tests=TESTS)

    for path in (
        "linked.txt",
        "lib",
        "lib/run.log",
        "../../outside/run.log",
        f"{outside}/run.log",
        ".git/config",
        "\0",
    ):
        assert (await get(f"/builds/app/files/{quote(path, safe='')}")).status_code == 404, path
    archive = zipfile.ZipFile(io.BytesIO((await get("/builds/app/zip")).content))
    assert archive.namelist() == ["app/test_mine.py", "app/twice.py"]
    assert (await get("/projects")).json() == ["app"]
    assert not any(["private" in (await get(f"/projects/{name}/log")).text for name in ("app", "linked")])
    assert (await get("/projects/%2E%2E/log")).status_code == 400
    (team.folder() / ".homecrew").symlink_to(outside)
    assert (await get("/projects/app/defaults")).status_code == 409
    assert (outside / "run.log").read_text() == "private"


async def test_the_impact_of_an_order_is_told_without_touching_the_folder(team):
    files = {".gitignore": "*.tmp", "a.tmp": "", "README.md": "Hi", "twice.py": WRONG} | TESTS
    put(team.folder(), files)
    for fields, replaced, may_change in [
        ({}, [], ["README.md", "twice.py"]),
        ({"fresh": True}, ["README.md", "test_mine.py", "twice.py"], []),
        ({"tests": {"test_mine.py": "def test_other(): ..."}}, ["test_mine.py"], ["README.md", "twice.py"]),
    ]:
        answer = await team.crew.post("/builds/impact", {"request": DOUBLE, "project": "app"} | fields)
        assert answer.json() == {"replaced": replaced, "mayChange": may_change}
    assert {path.name for path in team.folder().iterdir()} == set(files)


async def test_a_second_run_starts_where_the_first_did_with_its_own_prompt_and_agent(team):
    put(team.folder(), {"twice.py": WRONG} | TESTS)
    team.says(code=[fenced(RIGHT)])
    first = await team.build()
    prompts = {"generate": "You are an expert, and terse."}
    order = {"startFrom": first["id"], "prompts": prompts, "agents": {"generate": "Navigator"}}
    preview = (
        await team.crew.post("/builds/preview", {"request": DOUBLE, "project": "again"} | order)
    ).json()
    assert not team.folder("again").exists()
    second = await team.build(project="again", **order)

    assert (second["restsOn"], second["headline"]) == ("user_tests", DOUBLE)
    assert [first["models"], second["models"]] == [
        [{"stage": "generate", "agent": agent, "model": "tiny:latest"}]
        for agent in ("agent-llama3", "agent-qwen")
    ]
    one, other = (text_of(request) for request in team.asked["code"])
    assert other == prompts["generate"] + "\n" + one.partition("\n")[2]
    assert other == "\n".join(turn["content"] for turn in preview["prompt"]["turns"])
    usual = (await team.crew.get("/projects/again/defaults")).json()["prompts"]
    assert (await team.crew.get("/builds/again/setup")).json()["prompts"] == usual | prompts
    assert (
        await team.crew.post("/builds", {"request": DOUBLE, "project": "again"} | order)
    ).status_code == 409


async def test_an_order_is_shown_masked_and_runs_again_whole(team):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    team.says(code=[fenced(RIGHT)])
    tests = {"test_mine.py": f"{USER_TEST}TOKEN = '{secret}'\n"}
    await team.build(f"{DOUBLE} Use {secret}.", tests=tests, prompts={"plan": f"You plan with {secret}."})
    setup = await team.crew.get("/builds/app/setup")
    preview = await team.crew.post("/builds/preview", {"project": "app", "phase": "verify"})
    assert all(secret not in answer.text and "[secret masked]" in answer.text for answer in (setup, preview))

    order = setup.json()["order"] | {"project": "again", "startFrom": "app"}
    for change in ({"request": f"{order['request']} Be quick."}, {"startFrom": None}):
        refusal = await team.crew.post("/builds", order | change)
        assert (refusal.status_code, "Put the secret back" in refusal.text) == (400, True)
    await team.build(**order)
    first, second = map(text_of, team.asked["code"])
    assert secret in first == second
    assert (team.folder("again") / "test_mine.py").read_text() == tests["test_mine.py"]


async def test_events_carry_tool_calls_and_checks_with_secrets_masked(team):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    repository(team.folder(), {"key.txt": secret})
    team.says(code=[calling("read_file", path="key.txt"), fenced(RIGHT)])
    await team.build(tests=TESTS)
    notes = [event["data"] for event in await team.crew.events("build")]
    [[call]] = [note["calls"] for note in notes if "calls" in note]
    assert (call["name"], call["argument"], call["result"][:8]) == ("read_file", "key.txt", "key.txt,")
    assert secret not in json.dumps(notes)
    [checks] = [note["checks"] for note in notes if note.get("round") == 1]
    assert [case for check in checks for case in check.get("cases", ())] == [
        {"name": "test_double", "status": "passed"}
    ]
