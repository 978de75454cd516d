import asyncio

from tests.building import DOUBLE, RIGHT, USER_TEST, WRONG, fenced, git
from tests.crew import until

VAGUE = "Write double(n) in twice.py."
WRONG_TEST = USER_TEST.replace("42", "43")


async def retested(team, build, tests):
    answer = await team.crew.post(f"/builds/{build['id']}/tests", {"tests": tests})
    assert answer.status_code == 202, answer.text
    return await team.result(build["id"])


def actions(build):
    return [step["action"] for step in build["nextSteps"]]


async def test_a_test_that_is_added_afterwards_has_the_code_mended_and_is_the_owners_commit(team):
    team.says(code=[fenced(WRONG), fenced(RIGHT)])
    build = await team.build(VAGUE, phase="generate")
    assert (build["status"], actions(build)) == ("unverified", ["add_test", "change_request"])
    for tests, status in (({"../x.py": USER_TEST}, 400), ({"twice.py": None}, 404), ({}, 400)):
        assert (await team.crew.post("/builds/app/tests", {"tests": tests})).status_code == status

    (team.crew.home / "test_mine.py").write_text(USER_TEST)
    ran = await team.crew.command("builds", "test", "app", "test_mine.py", "--json")
    assert (ran.code, ran.json["id"], ran.json["restsOn"]) == (0, build["id"], "user_tests")
    assert (team.folder() / "twice.py").read_text() == RIGHT
    assert git(team.folder(), "log", "--format=%s", "--", "test_mine.py") == "Change the tests\n"
    assert git(team.folder(), "status", "--short") == ""
    await team.crew.post("/builds/app/undo")
    assert not list(team.folder().glob("*.py"))


async def test_a_wrong_test_is_removed_with_no_model_call_until_a_later_build_takes_over(team):
    team.says(code=[fenced(RIGHT)])
    tests = {"test_mine.py": USER_TEST, "test_wrong.py": WRONG_TEST}
    build = await team.build(VAGUE, tests=tests, rounds=1)
    assert actions(build) == ["resume", "edit_tests", "change_request"]
    team.asked.clear()
    build = await retested(team, build, {"test_wrong.py": None})
    assert (build["status"], build["nextSteps"], team.asked) == ("verified", [], {})
    listed = (await team.crew.get("/builds/app/tests")).json()
    assert listed == [{"path": "test_mine.py", "text": USER_TEST, "author": "user"}]
    assert not (team.folder() / "test_wrong.py").exists()

    team.says(code=[[asyncio.Event()]])
    first = await team.start("Make it faster.")
    await team.crew.post(f"/builds/{first}/cancel")
    assert (await team.crew.get(f"/builds/{first}")).json()["resumable"]
    await team.start("Make it shorter.")
    assert not any(one["resumable"] for one in (await team.crew.get("/builds")).json())
    assert "taken app over" in (await team.crew.post(f"/builds/{first}/tests", {"tests": tests})).text


async def test_an_order_is_answered_while_the_model_is_busy_and_sent_twice_is_one_build(team):
    team.crew.ollama.say([asyncio.Event()])
    talking = asyncio.create_task(team.crew.send())
    await until(lambda: team.crew.ollama.chats)
    order, key = {"request": DOUBLE, "project": "app"}, {"Idempotency-Key": "one"}
    async with asyncio.timeout(20):
        await asyncio.gather(*(team.crew.post("/builds", order, headers=key) for _ in range(2)))
    assert [one["headline"] for one in (await team.crew.get("/builds")).json()] == [DOUBLE]
    assert (await team.crew.get("/builds/app/zip")).status_code == 404
    talking.cancel()
