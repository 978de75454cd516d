from pathlib import Path

import pytest

from benchmarks.repairs.grading import grade
from benchmarks.repairs.tasks import Task, git
from tests.trees import put

WRONG, RIGHT = "def twice(n):\n    return n + 2\n", "def twice(n):\n    return n * 2\n"
TEST = "from twice import twice\n\n\ndef test_three():\n    assert twice(3) == 6\n"


@pytest.fixture
def task(tmp_path: Path) -> Task:
    put(clone := tmp_path / "owner+twice", {"twice.py": WRONG})
    git(clone, "init")
    for files in ({}, {"twice.py": RIGHT, "test_twice.py": TEST}):
        put(clone, files)
        git(clone, "add", "--all")
        git(clone, "commit", "--message=Change")
    head = git(clone, "rev-parse", "HEAD").decode().strip()
    return Task(
        repo="owner/twice", head=head, fix=head, files=["twice.py"], failing=["test_twice.py::test_three"]
    )


@pytest.mark.parametrize(
    ("files", "passes", "exact", "changed_tests"),
    [
        ({}, False, False, False),
        ({"twice.py": RIGHT}, True, True, False),
        ({"twice.py": WRONG.replace("2", "n"), "test_try.py": "assert False\n"}, True, False, False),
        ({"test_twice.py": TEST.replace("6", "5")}, False, False, True),
        ({"conftest.py": "import twice\n\ntwice.twice = lambda n: 6\n"}, False, False, False),
    ],
)
async def test_only_the_tasks_own_tests_decide(
    task: Task, tmp_path: Path, files: dict[str, str], passes: bool, exact: bool, changed_tests: bool
) -> None:
    task.make(tmp_path, folder := tmp_path / "copy")
    put(folder, files)
    git(folder, "add", "--all")
    marks = await grade(task, tmp_path, git(folder, "diff", "--cached"))
    assert (marks.passes, marks.exact, marks.changed_tests) == (passes, exact, changed_tests)
