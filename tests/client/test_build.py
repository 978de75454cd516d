import asyncio
import signal

import pytest

from client.building import ready_order
from services.manager.builds.evidence.examples import calls_in
from shared.builds import Order, ready_requests
from tests.building import DOUBLE, RIGHT, USER_TEST, WRONG, Builder, fenced, git, repository
from tests.crew import until


@pytest.fixture
async def team(idle_crew):
    return await Builder(idle_crew).needs("python")


async def test_build_starts_the_team_and_prints_one_json_object(team):
    (team.crew.home / "test_mine.py").write_text(USER_TEST)
    team.says(code=[fenced(RIGHT)])
    ran = await team.crew.command(
        "build", "Double it.", "--project", "app", "--test", "test_mine.py", "--json"
    )
    assert (ran.code, ran.json["status"], ran.json["path"]) == (0, "verified", str(team.folder()))
    assert "CodeCrafter: Write the code." in ran.err


async def test_a_failed_build_shows_what_fails_and_is_resumed_by_its_projects_name(team):
    await team.crew.start()
    team.says(code=[fenced(WRONG), fenced(RIGHT)])
    ran = await team.crew.command("build", DOUBLE, "--project", "app", "--rounds", "1")
    assert (ran.code, "double(5) should return 10, but gives 7" in ran.out) == (1, True)
    await team.crew.command("builds", "resume", "app")
    assert (team.folder() / "twice.py").read_text() == RIGHT


async def test_ctrl_c_cancels_the_build(team):
    await team.crew.start()
    team.says(code=[[asyncio.Event()]])
    async with team.crew.process("build", DOUBLE, "--project", "app") as process:
        await until(lambda: team.asked["code"])
        process.send_signal(signal.SIGINT)
        await process.wait()
    assert (await team.crew.get("/builds/app")).json()["status"] == "cancelled"


async def test_a_preview_sends_nothing_and_makes_no_project(team):
    await team.crew.start()
    ran = await team.crew.command("build", "--ready", "slug", "--preview")
    assert "[assistant]\n```python\ndef slug(" in ran.out
    assert not team.asked
    assert not team.folder("slug").exists()


async def test_the_demo_ends_with_a_build(team):
    await team.crew.start()
    team.says(code=['\n    return "-".join(title.lower().split())'])
    assert (await team.crew.command("demo", "--json")).json["build"]["status"] == "verified"


def test_every_ready_request_is_an_order_whose_examples_are_all_found():
    orders = {name: Order.model_validate(ready_order(name)) for name in ready_requests()}
    found = {name: len(calls) for name, order in orders.items() if (calls := calls_in(order.request))}
    assert found == {"calculator": 5, "temperature": 4, "word-count": 2, "slug": 3}


async def test_fix_diff_apply_and_undo_mean_the_repository_that_you_are_in(team, tmp_path):
    await team.crew.start()
    repo = repository(tmp_path / "shop", {"twice.py": WRONG, "tests/test_twice.py": USER_TEST})
    team.crew.prefix = ["sh", "-c", 'cd "$0" && exec "$@"', repo / "tests"]
    team.says(code=[fenced(RIGHT)])
    fixed = await team.crew.command("fix")
    assert (fixed.code, "+    return 2 * n" in fixed.out, "on the branch homecrew/" in fixed.out) == (
        0,
        True,
        True,
    )
    git(repo, "apply", "--check", stdin=(await team.crew.command("builds", "diff")).out.encode())
    for command, code in (("apply", RIGHT), ("undo", WRONG)):
        assert ((await team.crew.command("builds", command)).code, (repo / "twice.py").read_text()) == (
            0,
            code,
        )
    assert git(repo, "status", "--short", "--ignored") == ""
    assert (await team.crew.command("fix", "--apply", "--json")).json["applied"]


async def test_outside_a_repository_the_place_must_be_named(team):
    ran = await team.crew.command("fix")
    assert (ran.code, "--repo PATH or --project NAME" in ran.err) == (1, True)
