"""The results as Markdown tables, with each target met or missed."""

from collections.abc import Iterable, Sequence
from itertools import product
from statistics import fmean
from typing import get_args

from benchmarks.builds.results import Contestant, Result
from benchmarks.builds.tasks import AIDER_TASKS, ROWS, Group, programs

Row = Sequence[object]


def report(results: list[Result]) -> str:
    heading = f"`{results[0].model}`, with a context of {results[0].context:,} tokens."
    totals = (
        "tasks",
        "contestant",
        "solved",
        "mean seconds",
        "`verified` that are right",
        "right that are `verified`",
    )
    tables = [
        _table(totals, _totals(results)),
        _table(("program", "homecrew", "single"), _programs(results)),
        _table(("target", "measured", "result"), _targets(results)),
    ]
    return "\n\n".join([heading, *tables])


def _totals(results: list[Result]) -> Iterable[Row]:
    for group, contestant in product(get_args(Group), get_args(Contestant)):
        if runs := _of(results, contestant, group):
            both, verified, right = _verdicts(runs)
            trust = [f"{both} of {verified}", f"{both} of {right}"] if contestant == "homecrew" else ["", ""]
            yield group, contestant, f"{right} of {len(runs)}", f"{_seconds(runs):.0f}", *trust


def _programs(results: list[Result]) -> Iterable[Row]:
    cells = {
        (run.task, run.contestant): f"{'right' if run.solved else 'wrong'}, {run.status}, {run.seconds:.0f} s"
        for run in results
    }
    for task in programs():
        yield task.name, *(cells.get((task.name, who), "not run") for who in ("homecrew", "single"))


def _targets(results: list[Result]) -> Iterable[Row]:
    """A peer is compared on the tasks that both ran. No target is decided before all its runs are in."""
    single, aider = _pairs(results, "single"), _pairs(results, "aider")
    has_aider = len(aider[0]) == AIDER_TASKS
    solved = [(_verdicts(ours)[2], _verdicts(theirs)[2], len(ours)) for ours, theirs in (single, aider)]
    yield (
        "twice as many solved as the better peer",
        "{} to the single call's {} on {} tasks; {} to aider's {} on {}".format(*solved[0], *solved[1]),
        _result(
            solved[0][0] > 0 and all(ours >= 2 * theirs for ours, theirs, _ in solved),
            has_aider and len(single[0]) == ROWS // 2,
        ),
    )
    builds = _of(results, "homecrew", "report") + _of(results, "homecrew", "programs")
    both, verified, right = _verdicts(builds)
    for percent, target, total in (
        (80, "`verified` builds are right", verified),
        (70, "right builds are `verified`", right),
    ):
        met = total > 0 and 100 * both >= percent * total
        complete = len(builds) == ROWS // 2 + len(programs())
        yield f"{percent}% of {target}", f"{both} of {total}, in {len(builds)} builds", _result(met, complete)
    our_time, their_time = map(_seconds, aider)
    yield (
        "half of aider's time per task",
        f"{our_time:.0f} s to {their_time:.0f} s on {len(aider[0])} tasks",
        _result(2 * our_time <= their_time, has_aider),
    )


def _of(results: list[Result], contestant: Contestant, group: Group) -> list[Result]:
    return [run for run in results if (run.contestant, run.group) == (contestant, group)]


def _pairs(results: list[Result], peer: Contestant) -> tuple[list[Result], list[Result]]:
    ours, theirs = _of(results, "homecrew", "report"), _of(results, peer, "report")
    shared = {run.task for run in ours} & {run.task for run in theirs}
    return [run for run in ours if run.task in shared], [run for run in theirs if run.task in shared]


def _verdicts(runs: list[Result]) -> tuple[int, int, int]:
    """How many were both verified and right, how many verified, and how many right."""
    verified = [run for run in runs if run.status == "verified"]
    return sum(run.solved for run in verified), len(verified), sum(run.solved for run in runs)


def _seconds(runs: list[Result]) -> float:
    return fmean(run.seconds for run in runs) if runs else 0


def _result(met: bool, complete: bool) -> str:
    return ("met" if met else "missed") if complete else "runs are missing"


def _table(header: Row, rows: Iterable[Row]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))
