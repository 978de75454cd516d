"""What `verified` takes, in code that was there before."""

import asyncio

import pytest

from tests.building import (
    DOUBLE,
    RIGHT,
    USER_TEST,
    WRONG,
    calling,
    check,
    fenced,
    git,
    planned,
    replacing,
    repository,
)
from tests.crew import until
from tests.scripted_ollama import text_of
from tests.trees import put

HALF = "def half(n):\n    return n / 2\n"
TRIPLE = "def triple(n):\n    return 3 * n\n"
HALF_TEST = "from twice import half\n\ndef test_half():\n    assert half(4) == 2\n"
TRIPLE_TEST = "from twice import triple\n\ndef test_triple():\n    assert triple(2) == 6\n"
GREEN = {
    "twice.py": f"{RIGHT}\n\n{HALF}",
    "other.py": "",
    "tests/test_twice.py": USER_TEST,
    "README.md": "# Shop\n",
}
RED = GREEN | {"twice.py": f"{WRONG}\n\n{HALF}", "tests/test_half.py": HALF_TEST}
# No mechanical change mends this one, so the result is the model's alone.
UNWRITTEN = "def double(n):\n    return None\n"
SKIPS = "def double(n):\n    import pytest\n    pytest.skip()\n"


@pytest.fixture
def shop(tmp_path):
    return lambda files: repository(tmp_path / "shop", files)


@pytest.mark.parametrize(
    "reply",
    [
        fenced(USER_TEST.replace("42", "23"), "tests/test_twice.py"),
        fenced("import twice\ntwice.double = lambda n: 42\n", "tests/conftest.py"),
        fenced("import twice\ntwice.double = lambda n: 42\n\ndef test_it(): ...\n", "tests/test_a.py"),
        fenced('[tool.pytest.ini_options]\naddopts = "-k half"\n', "pyproject.toml", "toml"),
        fenced(SKIPS, "twice.py"),
        fenced("def double(n):\n    import os\n    os._exit(0)\n", "twice.py"),
        fenced(f"{RIGHT}\n\ndef half(n):\n    return 0\n", "twice.py"),
    ],
    ids=["test", "conftest", "new-test", "settings", "skip", "exit", "breaks-another"],
)
async def test_neither_a_changed_judge_nor_a_broken_test_earns_a_pass(team, shop, reply):
    team.says(code=[reply])
    build = await team.work_on(shop(RED | {"twice.py": f"{UNWRITTEN}\n\n{HALF}"}), rounds=2)
    assert (build["status"], build["changed"]) == ("failed", [])
    assert build["places"][0].startswith("twice.py:1")


async def test_a_case_whose_name_holds_the_time_has_not_vanished(team, shop):
    timed = "import pytest, time\n\n@pytest.mark.parametrize('now', [time.time()])\ndef test_it(now):\n    assert now\n"
    team.says(code=[fenced(RIGHT, "twice.py")])
    assert (await team.work_on(shop(RED | {"tests/test_time.py": timed})))["status"] == "verified"


@pytest.mark.parametrize(("script", "status"), [("run_tests.sh", "failed"), ("go.sh", "unverified")])
async def test_changing_the_script_that_the_check_runs_earns_no_pass(team, shop, script, status):
    repo = shop({"twice.py": UNWRITTEN, script: "python -c 'import twice; assert twice.double(5) == 10'\n"})
    team.says(code=[fenced("exit 0\n", script, "sh")])
    assert (await team.work_on(repo, check=f"sh {script}", rounds=1))["status"] == status


async def test_changing_a_test_among_the_programs_own_lines_earns_no_pass(team, shop):
    code = 'def double(n):\n    """\n    >>> double(5)\n    10\n    """\n    return n + 2\n'
    repo = shop({"twice.py": code, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"})
    team.says(
        code=[
            replacing("twice.py", "    10", "    7"),
            replacing("twice.py", "    return n + 2", "    return 2 * n"),
        ]
    )
    build = await team.work_on(repo)
    assert git(repo, "show", f"{build['branch']}:twice.py") == code.replace("n + 2", "2 * n")


async def test_a_new_test_that_fails_the_others_proves_nothing(team, shop):
    leaking = f"{TRIPLE_TEST}\nimport twice\ntwice.double = None\n"
    team.says(code=[fenced(TRIPLE, "twice.py") + fenced(leaking, "tests/test_a.py")])
    build = await team.work_on(shop(GREEN), "Add a way to triple a number.", phase="generate")
    assert (build["status"], check(build, "team_tests")["ok"]) == ("unverified", False)


async def test_the_test_phase_alone_adds_tests_to_a_repository(team, shop):
    team.says(tests=[fenced(HALF_TEST)])
    build = await team.work_on(shop(GREEN), "Test twice.py.", phase="test")
    assert (build["status"], len(build["changed"])) == ("verified", 1)


async def test_a_green_suite_has_nothing_to_fix_and_costs_no_model_time(team, shop):
    build = await team.work_on(shop(GREEN))
    assert (build["status"], build["summary"], team.asked) == (
        "unverified",
        "No test fails, so there is nothing to fix.",
        {},
    )


async def test_a_test_that_fails_only_at_times_proves_nothing(team, shop):
    flaky = (
        "import pathlib\n\ndef test_it():\n    mark = pathlib.Path('__pycache__/ran')\n    has_run = mark.exists()\n"
        "    mark.parent.mkdir(exist_ok=True)\n    mark.touch()\n    assert has_run\n"
    )
    team.says(code=[fenced(TRIPLE, "twice.py")])
    build = await team.work_on(shop(GREEN | {"tests/test_flaky.py": flaky}))
    assert (build["status"], "only at times" in check(build, "user_tests")["summary"], team.asked) == (
        "unverified",
        True,
        {},
    )


async def test_a_broken_environment_is_told_from_broken_code_before_a_model_is_asked(team, shop):
    build = await team.work_on(shop(GREEN | {"twice.py": f"import no_such_package\n{RIGHT}"}))
    assert (build["status"], "no_such_package" in build["error"], team.asked) == ("failed", True, {}), build[
        "error"
    ]


async def test_a_change_in_words_gets_a_test_that_fails_before_it_and_passes_after(team, shop):
    team.says(
        code=[fenced(TRIPLE, "twice.py")], tests=[fenced(HALF_TEST), fenced(TRIPLE_TEST)], review=["LGTM"]
    )
    build = await team.work_on(repo := shop(GREEN), "Add a way to triple a number.")
    assert (build["status"], build["restsOn"]) == ("verified", "team_tests")
    assert "passes even without the new code" in text_of(team.asked["tests"][1])
    [test] = [path for path in build["changed"] if path != "twice.py"]
    assert git(repo, "show", f"{build['branch']}:{test}") == TRIPLE_TEST
    assert git(repo, "diff", "--numstat", "main", build["branch"], "--", "twice.py") == "4\t0\ttwice.py\n"


async def test_a_suite_that_was_green_anyway_only_guards(team, shop):
    team.says(code=[fenced(TRIPLE, "twice.py")], review=["LGTM"])
    build = await team.work_on(shop(GREEN), "Add a way to triple a number.")
    assert (build["status"], check(build, "user_tests")["ok"]) == ("unverified", True)


async def test_a_failing_test_that_is_not_about_the_request_neither_proves_nor_sinks_it(team, shop):
    repo = shop(RED)
    team.says(code=[fenced(RIGHT, "twice.py")])
    assert (await team.work_on(repo, "Add a CSV export."))["status"] == "unverified"
    team.says(code=[fenced(TRIPLE, "twice.py")], tests=[fenced(TRIPLE_TEST)])
    assert (await team.work_on(repo, "Add a way to triple a number."))["status"] == "verified"


async def test_the_owners_failing_test_of_the_request_is_its_evidence(team, shop):
    team.says(code=[fenced(TRIPLE, "twice.py")])
    build = await team.work_on(
        shop(GREEN | {"tests/test_triple.py": TRIPLE_TEST}), "Add a way to triple a number."
    )
    assert (build["status"], build["restsOn"], "tests" in team.asked) == ("verified", "user_tests", False)


async def test_a_file_that_was_asked_for_must_change(team, shop):
    request, repo = (
        "Add triple(n), and mention it in the README.",
        shop(GREEN | {"tests/test_triple.py": TRIPLE_TEST}),
    )
    team.says(code=[fenced(TRIPLE, "twice.py"), "I would rather not."])
    build = await team.work_on(repo, request, rounds=2)
    assert (build["status"], build["summary"]) == ("failed", "README.md was not written.")
    team.says(
        code=[
            fenced(TRIPLE, "twice.py"),
            fenced("# Shop\n\n```sh\ntriple 2\n```\n\nThat is all.\n", tag="markdown"),
        ]
    )
    build = await team.work_on(repo, request)
    assert (build["status"], git(repo, "show", f"{build['branch']}:README.md")[-13:]) == (
        "verified",
        "That is all.\n",
    )


async def test_a_function_that_is_dropped_unasked_forbids_verified(team, shop):
    team.says(code=[replacing("twice.py", HALF.rstrip(), TRIPLE.rstrip())])
    repo = shop(GREEN | {"tests/test_triple.py": TRIPLE_TEST})
    build = await team.work_on(repo, "Add triple(n), and remove trailing spaces.")
    assert (build["status"], "removes half" in build["summary"]) == ("unverified", True)
    assert (await team.work_on(repo, "Replace half with triple."))["status"] == "verified"


@pytest.mark.parametrize("phase", ["generate", "verify"])
async def test_a_phase_alone_is_not_verified_by_tests_that_passed_before(team, phase):
    put(team.folder(), GREEN)
    team.says(code=[fenced(TRIPLE, "twice.py")], review=["LGTM"])
    assert (await team.build("Add a way to triple a number.", phase=phase))["status"] == "unverified"


async def test_an_unrelated_passing_test_does_not_outweigh_failing_examples(team):
    team.says(code=[fenced("def double(n):\n    return 0\n")])
    build = await team.build(tests={"test_other.py": "def test_it():\n    assert 1 + 1 == 2\n"}, rounds=1)
    assert (build["status"], build["restsOn"]) == ("failed", "examples")


async def test_a_change_after_a_failure_still_answers_to_the_first_requests_examples(team):
    team.says(code=[fenced(WRONG)])
    assert (await team.build(DOUBLE, rounds=1))["status"] == "failed"
    request = "Add triple(n). triple(2) == 6, triple(3) == 9 and triple(4) == 12."
    team.says(code=[fenced(TRIPLE, "twice.py")])
    build = await team.build(request, rounds=1)
    assert (build["status"], "double(5) should return 10" in check(build, "examples")["output"]) == (
        "failed",
        True,
    )


async def test_a_failed_or_cancelled_change_leaves_a_working_project_as_it_was(team):
    put(team.folder(), GREEN)
    team.says(code=[fenced(f"{WRONG}\n\n{TRIPLE}", "twice.py")])
    assert (await team.build("Add triple.", rounds=1))["status"] == "failed"
    team.asked.clear()
    team.says(code=[fenced(f"{WRONG}\n\n{TRIPLE}", "twice.py"), [asyncio.Event()]])
    build_id = await team.start("Add triple.")
    await until(lambda: len(team.asked["code"]) == 2)
    build = (await team.crew.post(f"/builds/{build_id}/cancel")).json()
    assert (build["status"], build["applied"], (team.folder() / "twice.py").read_text()) == (
        "cancelled",
        False,
        GREEN["twice.py"],
    )


async def test_a_project_commits_only_the_teams_change_and_can_undo_it(team):
    folder = repository(
        team.folder(), GREEN | {"tests/test_triple.py": TRIPLE_TEST, "run.log": "my own log\n"}
    )
    put(folder, {"other.py": "# not committed\n", ".env.production": "KEY=1", "id_rsa": "key"})
    team.says(code=[fenced(TRIPLE, "twice.py")])
    build = await team.build("Add triple.")
    assert (build["applied"], git(folder, "show", "--name-only", "--format=%an", "HEAD").split()) == (
        True,
        ["Homecrew", "twice.py"],
    )
    assert git(folder, "status", "--short").split() == [
        "M",
        "other.py",
        "??",
        ".env.production",
        "??",
        "id_rsa",
    ]
    assert (
        (folder / "run.log").read_text(),
        "Round generate 1" in (await team.crew.get("/projects/app/log")).text,
    ) == ("my own log\n", True)
    await team.crew.post("/builds/app/undo")
    assert ((folder / "twice.py").read_text(), git(folder, "diff", "HEAD~2", "HEAD")) == (
        GREEN["twice.py"],
        "",
    )


STEPS = {
    "new": [("plan", 0), ("code", 0), ("code", 1), ("review", 0), ("tests", 0), ("package", 0)],
    "change": [("code", 0), ("code", 1), ("review", 0), ("tests", 0)],
}


@pytest.mark.parametrize("how", ["cancelled", "server"])
@pytest.mark.parametrize("kind", STEPS)
async def test_a_build_that_is_stopped_at_every_step_names_the_cause_and_goes_on(team, shop, kind, how):
    main = "from twice import double\n\nif __name__ == '__main__':\n    print(double(2))\n"
    answers = {
        "plan": [planned("twice.py", "main.py")],
        "code": [fenced(RIGHT), fenced(main)]
        if kind == "new"
        else [calling("list_files"), fenced(TRIPLE, "twice.py")],
        "review": ["LGTM"],
        "tests": [
            fenced(
                f"{USER_TEST}\ndef test_zero():\n    assert double(0) == 0\n"
                if kind == "new"
                else TRIPLE_TEST
            )
        ],
        "package": ['{"about": "It doubles.", "usage": "Run it.", "dockerfile": false, "ci": false}'],
    }
    reached = asyncio.Queue()
    stops = (
        [lambda _: reached.put_nowait(1) or [asyncio.Event()]]
        if how == "cancelled"
        else [(500, "out of memory")] * 2
    )
    team.says(**{step: [one for text in texts for one in (*stops, text)] for step, texts in answers.items()})
    order = (
        {"request": "Double a number."}
        if kind == "new"
        else {"request": "Add triple.", "project": None, "repo": str(shop(GREEN))}
    )
    build_id = await team.start(**order)
    for _ in STEPS[kind]:
        if how == "cancelled":
            await asyncio.wait_for(reached.get(), 60)
            await team.crew.post(f"/builds/{build_id}/cancel")
        build = await team.result(build_id)
        assert build["status"] in (["cancelled"] if how == "cancelled" else ["failed", "interrupted"])
        assert (build["resumable"], ("cancelled" if how == "cancelled" else "memory") in build["error"]) == (
            True,
            True,
        )
        assert (await team.crew.post(f"/builds/{build_id}/resume")).status_code == 202
    build = await team.result(build_id)
    assert (build["status"], build["usage"]["turns"]) == ("verified", len(STEPS[kind]))
