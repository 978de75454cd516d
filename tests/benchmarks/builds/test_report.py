import pytest

from benchmarks.builds.contest import pending
from benchmarks.builds.report import report
from benchmarks.builds.results import Result, append
from benchmarks.builds.tasks import programs
from shared.errors import Conflict


def result(contestant, task, solved, status="", seconds=10, group="report"):
    run = {"contestant": contestant, "task": str(task), "group": group, "model": "m", "context": 8192}
    return Result(**run, solved=solved, status=status, seconds=seconds, sources={}, output="")


def verdicts(results):
    return [line.split(" | ")[-1].removesuffix(" |") for line in report(results).splitlines()[-4:]]


@pytest.mark.parametrize(
    ("single", "aider", "verified", "seconds", "expected"),
    [
        (5, 5, 12, 20, ["met", "met", "met", "met"]),
        (6, 0, 13, 20, ["missed", "missed", "met", "met"]),
        (0, 6, 6, 19, ["missed", "met", "missed", "missed"]),
    ],
)
def test_each_target_is_decided_at_its_limit(single, aider, verified, seconds, expected):
    results = [result("homecrew", n, n < 10, "verified" if n < verified else "failed") for n in range(20)]
    results += [result("homecrew", task.name, False, group="programs") for task in programs()]
    results += [result("single", n, n < single) for n in range(20)]
    results += [result("aider", n, n < aider, seconds=seconds) for n in range(10)]
    assert verdicts(results) == expected
    assert verdicts(results[1:]) == ["runs are missing"] * 4


def test_a_folder_resumes_for_its_own_model_only(tmp_path):
    first, second = tasks = programs()[:2]
    append(tmp_path, result("single", first.name, True))
    assert pending(tmp_path, ["single", "aider"], tasks, "m", 8192) == [("single", second)]
    with pytest.raises(Conflict):
        pending(tmp_path, ["single"], tasks, "other", 8192)
