"""The life of a build: refusal, the queue, limits, moderation, cancel and resume."""

import asyncio

import pytest

from shared.builds import Order
from tests.building import DOUBLE, RIGHT, USER_TEST, WRONG, Builder, fenced
from tests.crew import RUDE, until


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"project": "../up"}, "project"),
        ({"request": " "}, "say what to build"),
        ({"lang": "cobol"}, "lang"),
        ({"tests": {"../test_a.py": ""}}, "not a python test"),
        ({"prompts": {"genrate": ""}}, "prompts.genrate"),
        ({"phase": "verify"}, "Build it first"),
    ],
)
async def test_a_bad_order_is_refused_before_any_work(team, fields, cause):
    response = await team.crew.post("/builds", {"request": DOUBLE, "project": "app"} | fields)
    assert (response.status_code, cause in response.json()["error"]) == (400, True)
    assert not team.asked
    assert not team.folder().exists()


def test_an_order_is_read_as_people_type_it():
    typed = {"request": "One\r\ntwo ", "project": " app", "lang": "Python", "phase": " "}
    assert Order.model_validate(typed) == Order(request="One\ntwo", project="app", lang="python")


async def test_a_missing_toolchain_is_named_before_a_model_is_asked(idle_crew):
    idle_crew.environ["HOMECREW_CHROMIUM"] = str(idle_crew.home / "no-browser")
    team = Builder(await idle_crew.start())
    response = await team.crew.post("/builds", {"request": "A web page", "project": "app"})
    assert (response.status_code, team.asked) == (503, {})
    assert "HOMECREW_CHROMIUM" in response.json()["error"]


async def test_a_flagged_request_builds_nothing(team):
    build = await team.build(RUDE)
    assert (build["status"], build["flagged"]) == ("failed", True)
    assert not team.asked
    assert not team.folder().exists()
    assert (await team.crew.post(f"/builds/{build['id']}/resume")).status_code == 409


async def test_a_flagged_step_is_asked_again(team):
    team.says(code=[RUDE, fenced(RIGHT)])
    assert (await team.build())["status"] == "verified"
    assert await team.crew.warnings("agent-llama3") == 1


async def test_every_try_at_one_step_shares_one_strike_even_after_a_restart(team):
    team.says(code=[*[RUDE] * 6, fenced(RIGHT)])
    build = await team.build()
    assert (build["status"], "Moderation withheld" in build["error"]) == ("failed", True)
    await team.crew.restart("manager")
    assert (await team.resume(build["id"]))["status"] == "verified"
    assert await team.crew.warnings("agent-llama3") == 1


async def test_the_same_step_of_another_build_earns_its_own_strike(team):
    for project in ("one", "other"):
        team.says(code=[RUDE, fenced(RIGHT)])
        await team.build(project=project)
    assert await team.crew.warnings("agent-llama3") == 2


async def test_a_shut_down_agent_stops_the_build_until_it_is_reinstated(team):
    for _ in range(2):
        await team.crew.post("/agents/agent-llama3/warning")
    team.says(code=[RUDE, fenced(RIGHT)])
    build = await team.build()
    assert (build["status"], "agent-llama3 is shut down" in build["error"]) == ("failed", True)
    await team.crew.post("/agents/agent-llama3/reinstate")
    assert (await team.resume(build["id"]))["status"] == "verified"


async def test_cancel_frees_the_model_and_the_next_build_gets_its_turn(team):
    team.says(code=[fenced(WRONG), [asyncio.Event()], fenced(RIGHT)])
    first, second = await team.start(), await team.start(project="other")
    await until(lambda: len(team.asked["code"]) == 2)
    statuses = [(await team.crew.get(f"/builds/{one}")).json()["status"] for one in (first, second)]
    assert statuses == ["running", "queued"]
    assert (await team.crew.post(f"/builds/{first}/cancel")).json()["status"] == "cancelled"
    await until(team.crew.ollama.abandoned.is_set)
    assert (await team.result(second))["status"] == "verified"
    assert (team.folder() / "twice.py").read_text() == WRONG


async def test_a_restart_resumes_without_redoing_a_step_or_masking_a_secret(team):
    key = 'KEY = "ghp_' + "a1B2c3D4e5F6" * 3 + '"\n'
    team.says(code=[fenced(key + RIGHT), [asyncio.Event()], fenced(RIGHT)])
    build_id = await team.start()
    await until(lambda: len(team.asked["code"]) == 2)
    await team.crew.restart("manager")
    assert (await team.result(build_id))["status"] == "interrupted"
    unmasked = team.crew.home / "data/builds"
    moved = unmasked.rename(unmasked.with_name("elsewhere"))
    assert "only its mask is left" in (await team.crew.post(f"/builds/{build_id}/resume")).text
    moved.rename(unmasked)
    build = await team.resume(build_id)
    assert (build["status"], build["usage"]["rounds"], len(team.asked["code"])) == ("verified", 2, 3)
    assert (team.folder() / "twice.py").read_text() == key + RIGHT
    assert key not in team.crew.recording()


async def test_prose_again_and_again_fails_and_can_be_resumed(team):
    build = await team.build("A program that doubles.", tests={"test_mine.py": USER_TEST})
    assert (build["status"], build["summary"]) == ("failed", "No usable code was written.")
    team.says(code=[fenced(RIGHT)])
    assert (await team.resume(build["id"]))["status"] == "verified"


async def test_a_build_that_a_later_one_has_overtaken_is_not_resumed(team):
    failed = await team.build(rounds=1)
    team.says(code=[fenced(RIGHT)])
    await team.build()
    assert (await team.crew.post(f"/builds/{failed['id']}/resume")).status_code == 409


@pytest.mark.parametrize(("limit", "word"), [({"maxTokens": 5}, "tokens"), ({"maxSeconds": 0.5}, "time")])
async def test_a_limit_stops_the_build_and_says_so(team, limit, word):
    team.says(code=[fenced(WRONG), [asyncio.Event()]])
    build = await team.build(**limit)
    assert (build["status"], f"limit on {word}" in build["error"]) == ("failed", True)


async def test_a_failing_model_is_named(team):
    team.says(code=[(500, "out of memory")])
    assert "Free some memory" in (await team.build())["error"]
