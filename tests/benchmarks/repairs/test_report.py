from pathlib import Path

from benchmarks.repairs import report
from benchmarks.repairs.results import Result, keep, read_results
from benchmarks.repairs.tasks import read_tasks

HERE = Path(report.__file__).parent


def test_a_pass_is_right_only_by_its_verdict(tmp_path: Path) -> None:
    for contender, task, status, passes, seconds in [
        ("homecrew", "a", "verified", True, 20),
        ("homecrew", "b", "verified", True, 40),
        ("homecrew", "c", "verified", True, 200),
        ("homecrew", "d", "verified", False, 9),
        ("homecrew", "e", "failed", False, 240),
        ("homecrew", "f", "verified", True, 1),
        ("aider", "a", "timed out", True, 240),
    ]:
        keep(tmp_path, contender, Result(task=task, status=status, passes=passes, seconds=seconds))
    tidy, padded, wrong = (
        report.Verdict(right=right, needless=needless, reason="")
        for right, needless in ((True, False), (True, True), (False, True))
    )
    table = report.report(
        {name: read_results(tmp_path, name) for name in ("homecrew", "aider", "mini-swe-agent")},
        {"homecrew": {"a": tidy, "b": padded, "c": wrong}, "aider": {"a": wrong}},
    )
    assert "| homecrew | 6 | 4 | 2 | 2 | 30 | 1 of 4 |" in table
    assert "| aider | 1 | 1 | 0 | 1 | - | 0 of 1 |" in table
    assert "No verdict yet for homecrew: f." in table
    assert "mini-swe-agent" not in table


def test_each_committed_verdict_is_for_a_report_task() -> None:
    names = {task.name for task in read_tasks(HERE / "report.jsonl")}
    assert all(tasks.keys() <= names for tasks in report.read_verdicts(HERE / "verdicts.toml").values())
