import json

import pytest

from services.manager.builds.repository.git import Git
from services.manager.reviews.revisions import span_of
from shared.errors import InvalidInput
from tests.building import RIGHT, USER_TEST, WRONG, fenced, git, repository
from tests.crew import on_module_crew, until
from tests.scripted_ollama import text_of
from tests.trees import put

pytestmark = on_module_crew
HALF = "\n\ndef half(n):\n    return n / 2\n"
FLOORED = HALF.replace("/", "//")
FILES = {"twice.py": RIGHT + HALF, "tests/test_twice.py": USER_TEST, ".gitignore": "local.py\n"}


def objection(*problems, line=6):
    return json.dumps(
        {
            "difference": "It rounds.",
            "verdict": "bug",
            "bugs": [{"line": line, "problem": one} for one in problems],
        }
    )


def asserting(claim):
    return fenced(f"from twice import *\n\ndef test_it():\n    assert {claim}\n")


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "shop", FILES)


async def review(team, repo, **fields):
    response = await team.crew.post("/reviews", {"repo": str(repo), **fields})
    assert response.status_code == 200, response.text
    return response.json()


async def test_only_a_test_that_fails_for_the_change_proves_a_finding(module_team, repo):
    put(
        repo,
        {"twice.py": RIGHT + FLOORED, "local.py": "PRIVATE = 'not for a model'\n", "NOTES.md": "Prose.\n"},
    )
    status = git(repo, "status", "--short", "--ignored"), git(repo, "for-each-ref")
    module_team.says(
        review=[objection("half(3) is 1.", "half(0) fails.", "half(4) is 3.", line=99)],
        tests=[asserting("half(3) == 1.5"), asserting("half(0) == 0"), asserting("half(4) == 7")],
    )
    ran = await module_team.crew.command("review", "--repo", str(repo), "--json")
    assert (ran.code, ran.json["summary"], ran.json["read"]) == (1, "3 findings, 1 proved.", ["twice.py"])
    proved, *others = ran.json["findings"]
    assert (proved["path"], proved["line"], proved["problem"]) == ("twice.py", 6, "half(3) is 1.")
    assert ("half(3) == 1.5" in proved["proof"]["code"], [one["proved"] for one in others]) == (
        True,
        [False] * 2,
    )
    assert "not for a model" not in module_team.prompts()
    assert (git(repo, "status", "--short", "--ignored"), git(repo, "for-each-ref")) == status
    assert (await module_team.crew.get("/builds")).json() == []
    assert await until(lambda: "twice.py:6: proved: half(3) is 1." in module_team.crew.recording())


async def test_a_range_is_judged_as_it_was_committed_and_a_broken_test_needs_no_model(module_team, repo):
    git(repo, "switch", "-qc", "feature")
    put(repo, {"twice.py": WRONG + HALF})
    git(repo, "commit", "-qam", "Double faster")
    git(repo, "switch", "-q", "main")
    module_team.says(review=[objection("\x1b[2JIt adds.", line=2)], tests=["I cannot."])
    ran = await module_team.crew.command("review", "main..feature", "--repo", str(repo), "--fail-on", "never")
    assert ran.code == 0
    assert ran.out.startswith(
        "twice.py:2: proved: tests/test_twice.py::test_double: failing since this change."
    )
    assert "\ntwice.py:2: unproved: \\x1b[2JIt adds.\n" in ran.out
    assert "Double faster" in text_of(module_team.asked["review"][0])


async def test_new_code_is_proved_wrong_by_an_assertion_and_not_by_a_slip_in_the_test(module_team, repo):
    put(repo, {"twice.py": RIGHT + HALF + "\n\ndef third(n):\n    return n / 2\n"})
    module_team.says(
        review=[objection("It halves.", "It is slow.", line=10)],
        tests=[asserting("third(3) == 1"), asserting("thrid(3) == 1")],
    )
    findings = (await review(module_team, repo))["findings"]
    assert [(one["problem"], one["proved"]) for one in findings] == [
        ("It halves.", True),
        ("It is slow.", False),
    ]


async def test_moves_line_ends_and_old_failures_are_not_held_against_a_change(module_team, tmp_path):
    repo = repository(tmp_path / "shop", FILES | {"twice.py": WRONG, "old.py": HALF * 9, "crlf.py": RIGHT})
    (repo / "old.py").rename(repo / "new.py")
    (repo / "crlf.py").write_bytes(RIGHT.replace("\n", "\r\n").encode())
    result = await review(module_team, repo)
    assert (result["summary"], result["changed"], module_team.asked) == (
        "No findings.",
        ["new.py", "old.py"],
        {},
    )
    assert "1 fail without the change too" in result["checks"][0]["summary"]


async def test_what_was_not_reviewed_never_passes(module_team, repo):
    assert (await review(module_team, repo))["summary"].startswith("There is no change to review.")
    put(repo, {"twice.py": RIGHT + FLOORED})
    module_team.says(review=["Looks fine to me!"])
    assert "Not all of twice.py was read" in (await review(module_team, repo))["incomplete"]
    assert "limit on time" in (await review(module_team, repo, maxSeconds=0.001))["incomplete"]
    ran = await module_team.crew.command("review", "mian", "--repo", str(repo), "--json")
    assert (ran.code, "has no revision mian" in ran.json["error"]) == (2, True)
    from_afar = await module_team.crew.post(
        "/reviews", {"repo": str(repo)}, headers={"Forwarded": "for=elsewhere"}
    )
    assert from_afar.status_code == 403


async def test_revisions_mean_the_work_since_two_sides_parted(repo):
    root = git(repo, "rev-parse", "HEAD").strip()
    git(repo, "commit", "-qm", "On main", "--allow-empty")
    git(repo, "switch", "-qc", "feature", root)
    git(repo, "commit", "-qm", "On feature", "--allow-empty")
    git(repo, "tag", "-a", "v1", "-m", "A tag")
    tip, own = git(repo, "rev-parse", "HEAD").strip(), ["On feature"]
    for revisions, span in {
        "HEAD": (tip, None, []),
        "main": (root, None, own),
        "main..": (root, tip, own),
        "main..v1": (root, tip, own),
        "main...feature": (root, tip, own),
        "HEAD^!": (root, tip, own),
        f"{root}^!": ("", root, []),
    }.items():
        assert await span_of(Git(repo), revisions) == span, revisions
    for wrong in ("--all", "twice.py", "^main", "HEAD:twice.py", "main feature", "0" * 40):
        with pytest.raises(InvalidInput, match="has no revision"):
            await span_of(Git(repo), wrong)
    git(repo, "clone", "-q", "--depth=1", repo.as_uri(), "shallow")
    with pytest.raises(InvalidInput, match="Fetch more history"):
        await span_of(Git(repo / "shallow"), "HEAD^!")
