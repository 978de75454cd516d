"""A model that steers itself."""

import pytest

from tests.building import RIGHT, USER_TEST, WRONG, Builder, calling, fenced, git, repository
from tests.scripted_ollama import natively, text_of

LONG = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(400))
FILES = {"twice.py": RIGHT, "steps.py": LONG, "tests/test_twice.py": USER_TEST}
TEST = "from twice import triple\n\ndef test_triple():\n    assert triple(2) == 6\n"
TRIPLE = "def triple(n):\n    return 3 * n\n\n\ndef double(n):"


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "shop", FILES)


@pytest.fixture
async def strong(idle_crew):
    idle_crew.ollama.models = {"tiny:latest": {"capabilities": ["completion", "tools"], "context": 32_768}}
    idle_crew.environ["HOMECREW_CONTEXT"] = "32768"
    return await Builder(await idle_crew.start()).needs("python")


async def test_results_reach_a_model_with_tools_as_tool_turns_and_at_full_length(strong, repo):
    edit = ("edit_file", {"path": "twice.py", "old": "def double(n):", "new": TRIPLE})
    strong.says(
        code=[
            natively(("search", {"pattern": r"def doub\w+"}), ("read_file", {"path": "steps.py"})),
            natively(edit, ("write_file", {"path": "tests/test_triple.py", "content": TEST})),
            natively(
                ("run", {"command": "python -c 'import twice; print(twice.triple(5))'"}), ("run_tests", {})
            ),
            natively(("finish", {})),
        ],
        review=["LGTM"],
    )
    build = await strong.work_on(repo, "Add a way to triple a number.")
    assert (build["status"], build["restsOn"], "tests" in strong.asked) == ("verified", "team_tests", False)
    found, read, _, _, ran, tested = (
        turn["content"] for turn in strong.asked["code"][-1]["messages"] if turn["role"] == "tool"
    )
    assert (found, ran) == ("twice.py:1: def double(n):", "Exit code 0.\n15")
    assert (LONG.rstrip() in read, len(read) > 15_000, tested) == (
        True,
        True,
        "2 found, 2 passed, 0 failed.",
    )
    assert strong.asked["review"][0]["options"]["num_predict"] > 1000


async def test_one_replys_edits_apply_together_or_not_at_all(strong, repo):
    edits = [
        ("write_file", {"path": "extra.py", "content": "X = 1\n"}),
        ("edit_file", {"path": "twice.py", "old": "nowhere", "new": ""}),
    ]
    strong.says(code=[natively(*edits), natively(("list_files", {})), "I give up."])
    await strong.work_on(repo, "Add a way to triple a number.", rounds=1)
    undone, _, listed = (
        turn["content"] for turn in strong.asked["code"][2]["messages"] if turn["role"] == "tool"
    )
    assert (undone.startswith("Not done"), "extra.py" in listed) == (True, False)


async def test_the_search_passes_to_the_tool_loop_for_a_model_that_calls_tools_in_its_text(team, tmp_path):
    repo = repository(tmp_path / "shop", FILES | {"twice.py": WRONG})
    run = "<function=run><parameter=command>sed -i 's/n + 2/2 * n/' twice.py</parameter></function>"
    team.says(code=[calling("read_file", path="twice.py"), run, calling("finish")])
    build = await team.work_on(repo)
    assert (build["status"], git(repo, "show", f"{build['branch']}:twice.py")) == ("verified", RIGHT)
    assert "tools" not in team.asked["code"][1]
    assert "read_file(path" in text_of(team.asked["code"][1])


async def test_the_tool_loop_passes_to_the_search_for_a_model_that_cannot_steer(team, repo):
    team.says(
        code=["Sure.", "Gladly.", fenced("def triple(n):\n    return 3 * n\n", "twice.py")],
        tests=[fenced(TEST)],
    )
    assert (await team.work_on(repo, "Add triple beside double."))["status"] == "verified"
    assert team.asked["code"][2]["messages"][-1]["role"] == "assistant"


async def test_a_block_with_no_file_name_goes_to_the_function_that_was_shown(team, repo):
    team.says(code=[fenced("def step_7(value):\n    return value - 7\n")])
    build = await team.work_on(repo, "Make step_7 subtract. step_7(10) returns 3.", phase="generate")
    assert (build["status"], build["changed"], len(team.asked["code"])) == ("verified", ["steps.py"], 1)


async def test_a_transcript_that_outgrows_the_context_is_compacted(team, repo):
    reads = [calling("read_file", path="steps.py", start=n * 150 + 1, end=n * 150 + 150) for n in range(10)]
    team.says(code=[*reads, fenced("def triple(n):\n    return 3 * n\n", "twice.py")], tests=[fenced(TEST)])
    assert (await team.work_on(repo, "Add a way to triple a number."))["status"] == "verified"
    last = text_of(team.asked["code"][-1])
    assert ("Add a way to triple" in last, "step_350" in last, "step_40(" in last) == (True, True, False)


async def test_a_package_that_a_model_names_is_not_fetched_unasked(team, repo):
    team.says(code=[calling("install", package="left-pad-py"), "Then I cannot."])
    build = await team.work_on(repo, "Pad the output.", rounds=1)
    assert (build["packages"], "has not approved" in text_of(team.asked["code"][1])) == (
        ["left-pad-py"],
        True,
    )
