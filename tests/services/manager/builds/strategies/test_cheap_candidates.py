"""Mechanical changes, a few lines from the model, near misses, and a bug that is only described."""

from tests.building import check, fenced, git, repository
from tests.scripted_ollama import text_of

LIMITS = '''def fits(size, limit):
    """Whether it may be sent."""
    return size < limit


def mean(values):
    total = sum(values)
    return total / len(values)


def last(n, items):
    return items[len(items) - n :]
'''
LIMIT_TESTS = """import pytest
from limits import *

def test_small(): assert fits(1, 5) and not fits(6, 5)
def test_exact(): assert fits(5, 5)
def test_mean(): assert mean([1, 3]) == 2
def test_no_values(): assert mean([]) == 0
def test_last(): assert last(0, "ab") == "" and last(1, "ab") == "b"

def test_negative():
    with pytest.raises(ValueError, match="n is negative"):
        last(-1, "ab")
"""
NAMES = """def initials(name):
    parts = name.split(',')
    letters = [part[0] for part in parts]
    return '-'.join(letters)
"""
NAME_TESTS = """from names import initials

def test_one():
    assert initials("Ada") == "A"

def test_two():
    assert len(initials("Ada King")) == 3
    assert initials("Ada King") == "A.K"
"""


def diff(repo, build):
    rows = git(repo, "diff", "-U0", "main", build["branch"]).split("\n")
    return [row for row in rows if row[:1] in "+-" and row[:3] not in ("+++", "---", "")]


async def test_plain_slips_need_no_coder_and_the_commit_says_what_was_wrong(team, tmp_path):
    team.says(review=["Three edge cases were forgotten. And so on"])
    repo = repository(tmp_path / "shop", {"limits.py": LIMITS, "test_limits.py": LIMIT_TESTS})
    build = await team.work_on(repo)
    assert (build["status"], team.asked["code"]) == ("verified", [])
    assert diff(repo, build) == [
        "-    return size < limit",
        "+    return size <= limit",
        "+    if not values:",
        "+        return 0",
        "+    if n < 0:",
        '+        raise ValueError("n is negative")',
    ]
    assert check(build, "review")["output"] == "Three edge cases were forgotten."
    assert "\n\nThree edge cases were forgotten.\n\n" in git(
        repo, "log", "-1", "--format=%B", build["branch"]
    )


async def test_a_model_that_guesses_finishes_single_lines_and_goes_on_from_a_near_miss(team, tmp_path):
    def answer(request):
        start = request["messages"][-1]["content"]
        if "```diff" not in start:
            return "\n" + NAMES.replace("[0]", "[:1]") + "```"
        endings = {
            "+    parts =": " name.split(' ')  # Split at spaces.",
            "+    return": " '.'.join(letters)",
        }
        return next(
            (text for end, text in endings.items() if start.endswith(end)),
            " name == 'Ada King':\n+        return 'A.K'",
        )

    team.says(code=[answer])
    repo = repository(
        tmp_path / "shop", {"names.py": NAMES, "test_names.py": NAME_TESTS, "AGENTS.md": "Be terse."}
    )
    build = await team.work_on(repo)
    assert build["status"] == "verified"
    assert [row for row in diff(repo, build) if row[0] == "+"] == [
        "+    parts = name.split(' ')",
        "+    return '.'.join(letters)",
    ]
    sketch = text_of(team.asked["code"][-1])
    assert ("initials was called with name = 'Ada King'" in sketch, "Be terse" in sketch) == (True, False)


async def test_a_change_that_may_pass_by_luck_waits_for_the_model_and_is_not_vouched_for(team, tmp_path):
    files = {"area.py": "def area(width, height):\n    return width * width\n"}
    files["test_area.py"] = "from area import area\n\ndef test_it():\n    assert area(3, 4) == 12\n"
    build = await team.work_on(repo := repository(tmp_path / "shop", files))
    assert (build["status"], "blind search" in build["summary"]) == ("unverified", True)
    assert team.asked["code"]
    assert "height" in diff(repo, build)[1]


async def test_a_failure_names_the_owners_latest_edit_first_and_says_what_was_tried(team, tmp_path):
    steps = "".join(
        f"def {name}(text):\n    return text.title()\n\n\n" + "\n" * 9 for name in ("one", "two", "six")
    )
    files = {"steps.py": steps + "ALL = [one, two, six]\n"}
    files["test_it.py"] = (
        "from steps import ALL\n\ndef test_it():\n    assert [f('a') for f in ALL] == [7, 8, 9]\n"
    )
    repo = repository(tmp_path / "shop", files)
    (repo / "steps.py").write_text(
        files["steps.py"].replace("two(text):\n    return text.title", "two(text):\n    return text.lower")
    )
    build = await team.work_on(repo, rounds=1)
    assert (build["status"], build["places"][0]) == ("failed", "steps.py:14 (two)")
    assert "small mechanical changes" in build["tried"]


async def test_a_missing_method_is_written_beside_its_likest_neighbour(team, tmp_path):
    methods = "".join(
        f"    def {name}(self):\n        return self.items[{n}]\n\n"
        for n, name in enumerate(["peek", *"abcdefghijk"])
    )
    files = {"pile.py": f"class Pile:\n    items = [1, 2]\n\n{methods}\nclass Other:\n    pass\n"}
    files["test_pile.py"] = "from pile import Pile\n\ndef test_it():\n    assert Pile().peek_last() == 2\n"
    team.says(code=[fenced("def peek_last(self):\n    return self.items[-1]\n")])
    build = await team.work_on(repository(tmp_path / "shop", files))
    assert (build["status"], len(team.asked["code"])) == ("verified", 1)
    assert "peek_last is missing" in text_of(team.asked["code"][0])


async def test_a_bug_in_words_gets_a_failing_test_before_any_change(team, tmp_path):
    passing = "from limits import fits\n\ndef test_limit():\n    assert fits(4, 5)\n"
    team.says(tests=[fenced(passing), fenced(passing.replace("4", "5"))], review=["APPROVED"])
    repo = repository(
        tmp_path / "shop", {"limits.py": LIMITS, "test_old.py": "def test_nothing(): assert 1\n"}
    )
    build = await team.work_on(repo, "Fix the bug that fits refuses a size which is just at the limit")
    assert (build["status"], build["restsOn"], team.asked["code"]) == ("verified", "team_tests", [])
    assert "does not show the bug" in text_of(team.asked["tests"][1])
    assert {"+    return size <= limit", "+    assert fits(5, 5)"} <= set(diff(repo, build))
