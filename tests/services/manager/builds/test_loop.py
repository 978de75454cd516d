"""Small requests: how attempts are made, and what their evidence is worth."""

import json

import pytest

from tests.building import DOUBLE, RIGHT, USER_TEST, WRONG, check, fenced
from tests.scripted_ollama import chunk, last_chunk, text_of

STUB = 'Write this in twice.py:\n\ndef double(n):\n    """Twice n.\n    >>> double(2)\n    4\n    """'


async def test_a_failing_attempt_is_followed_by_others_until_two_agree(team):
    team.says(code=[fenced(WRONG), fenced(RIGHT), fenced("def double(n):\n    return n + n\n")])
    build = await team.build()
    assert (build["status"], build["restsOn"], build["usage"]["turns"]) == ("verified", "examples", 3)
    assert check(build, "agreement")["passed"] == 2
    assert (team.folder() / "twice.py").read_text() == RIGHT
    assert "double(5) should return 10, but gives 7" in (team.folder() / "run.log").read_text()
    [transcript] = team.crew.home.glob("recordings/custom-projects/app-*.txt")
    assert DOUBLE in transcript.read_text()
    assert set(team.asked) == {"code"}


async def test_a_lucky_attempt_is_outvoted(team):
    team.says(code=[" return n * n", " return 2 * n", " return n + n"])
    assert (await team.build(STUB))["status"] == "verified"
    assert (team.folder() / "twice.py").read_text().endswith('"""\n    return 2 * n\n')
    assert team.asked["code"][0]["messages"][-1]["content"].startswith("```python\ndef double(n):")


async def test_attempts_that_pass_the_examples_and_disagree_are_unverified(team):
    team.says(code=["\n    return n * n", "\n    return 2 * n"])
    build = await team.build(STUB, rounds=2)
    assert (build["status"], check(build, "agreement")["ok"]) == ("unverified", False)


async def test_a_body_indented_otherwise_than_the_docstring_is_kept(team):
    team.says(code=["\n     return 2 * n\n```"])
    assert (await team.build(STUB))["status"] == "verified"


async def test_a_template_that_begins_a_new_turn_is_given_no_more_starts(team):
    team.says(code=["```python\n" + RIGHT])
    assert (await team.build(STUB))["status"] == "verified"
    assert [request["messages"][-1]["role"] for request in team.asked["code"]] == ["assistant", "user"]


async def test_code_that_returns_the_examples_fails(team):
    team.says(code=[fenced("def double(n):\n    return {2: 4, 5: 10}.get(n, 0)\n")])
    build = await team.build()
    assert (build["status"], build["summary"]) == ("failed", "The code merely returns the examples.")


async def test_the_same_failing_code_stops_early_with_the_best_version(team):
    team.says(code=[fenced(WRONG), fenced("def double(n:\n")])
    build = await team.build()
    assert (build["status"], build["usage"]["turns"]) == ("failed", 5)
    assert (team.folder() / "twice.py").read_text() == WRONG
    assert "double(5)" in check(build, "examples")["output"]


async def test_a_repair_that_only_indents_is_followed_by_a_fresh_attempt(team):
    team.says(code=[fenced("if 1:\n  1 / 0\n"), fenced("if 1:\n    1 / 0\n"), fenced("print(1)\n")])
    await team.build("Write main.py, which prints one.", phase="generate")
    assert ["Fix this" in text_of(request) for request in team.asked["code"]] == [False, True, False]


async def test_comments_and_a_claim_of_success_are_not_verified(team):
    team.says(code=[fenced("# Everything works.\n") + "All tests pass!"], review=["APPROVED"])
    assert (await team.build("Write greet.py, which greets."))["status"] == "unverified"


async def test_the_users_tests_decide_and_cannot_be_edited(team):
    cheat = fenced("def test_nothing(): pass\n", "test_mine.py") + fenced("pass\n", "conftest.py")
    team.says(code=[fenced(WRONG, "twice.py") + cheat, fenced(WRONG), fenced(RIGHT)])
    build = await team.build("Double a number.", tests={"mine.py": USER_TEST})
    assert (build["status"], build["restsOn"], build["usage"]["turns"]) == ("verified", "user_tests", 3)
    assert (team.folder() / "test_mine.py").read_text() == USER_TEST
    assert not (team.folder() / "conftest.py").exists()
    assert "23 == 42" in text_of(team.asked["code"][2])


async def test_a_test_file_with_no_tests_is_no_pass(team):
    team.says(code=[fenced(RIGHT)])
    assert (await team.build(tests={"test_none.py": "import twice\n"}, rounds=1))["status"] == "failed"


@pytest.mark.parametrize("native", [False, True])
async def test_tool_calls_work_in_text_and_natively(team, native):
    def calling(name, **arguments):
        call = {"name": name, "arguments": arguments}
        message = {"message": {"role": "assistant", "content": "", "tool_calls": [{"function": call}]}}
        return [chunk() | message, last_chunk()] if native else json.dumps(call)

    team.says(
        code=[
            calling("shell", command="ls"),
            calling("read_file", path="test_mine.py"),
            calling("write_file", path="twice.py", content=RIGHT),
            "Done.",
        ]
    )
    build = await team.build(tests={"test_mine.py": USER_TEST})
    assert (build["status"], build["usage"]["toolCalls"]) == ("verified", 2)
    assert "held no code" in text_of(team.asked["code"][1])
    assert USER_TEST.rstrip() in team.asked["code"][2]["messages"][-1]["content"]


async def test_a_cut_off_file_is_never_written(team):
    team.says(code=[[chunk("```python\n" + RIGHT + "x = ["), last_chunk("length")]])
    assert (await team.build(rounds=1))["status"] == "failed"
    assert not list(team.folder().glob("*.py"))


async def test_a_file_outside_the_project_is_refused(team):
    team.says(code=[fenced(RIGHT, "../other/evil.py"), "<think>```python\nx\n```</think>" + fenced(RIGHT)])
    assert (await team.build())["status"] == "verified"
    assert [path.name for path in team.crew.home.rglob("*.py")] == ["twice.py"]


async def test_a_whole_program_is_run_on_the_requests_examples(team):
    team.says(code=[fenced("print(int(input('Number? ')) * 3)\n")])
    build = await team.build(
        "Write main.py. Input `2` prints `6`, input `5` prints `15`, input `7` prints `21`."
    )
    assert (build["status"], check(build, "start")["summary"]) == (
        "verified",
        "It starts and waits for input.",
    )


async def test_a_model_that_calls_the_same_tool_for_ever_is_not_humoured(team):
    team.says(code=['{"name": "list_files", "arguments": {}}'])
    build = await team.build()
    assert (build["status"], build["usage"]["turns"] < 12) == ("failed", True)
