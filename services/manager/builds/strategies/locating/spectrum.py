"""What coverage says of a fault: the lines that failing tests run, and their passing neighbours do not."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from services.manager.builds.environment.results import Case, Trace
from services.manager.builds.job import Job
from services.manager.builds.repository.tree import Tree

FAILING_TRACED = 3
PASSING_TRACED = 40
# By file, how suspicious each line is.
type Lines = Mapping[str, Mapping[int, float]]


@dataclass(frozen=True)
class Spectrum:
    """Empty where the toolchain has no coverage."""

    suspicion: Lines = field(default_factory=dict)
    failing: Mapping[str, Trace] = field(default_factory=dict)
    passing: Mapping[str, Trace] = field(default_factory=dict)

    @property
    def first(self) -> Trace:
        """Of the test that a model is shown."""
        return next(iter(self.failing.values()), Trace())

    def covering(self, path: str, lines: range) -> list[str]:
        """The passing tests that run any of these lines."""
        return [name for name, trace in self.passing.items() if any((path, n) in trace.lines for n in lines)]


async def spectrum_of(job: Job, tree: Tree, failing: Sequence[Case]) -> Spectrum:
    """Ochiai's measure, in which a line counts for less the longer before the failure it ran."""
    if not (failed := [case.id for case in failing[:FAILING_TRACED]]):
        return Spectrum()
    cases = job.examiner.suite.before.cases
    others = (case.id for case in cases if case.status == "passed" and case.id not in failed)
    neighbours = sorted(others, key=lambda name: -_likeness(name, failed[0]))[:PASSING_TRACED]
    traces = await job.examiner.trace(tree, failed, neighbours)
    bad = {name: traces[name] for name in failed if name in traces}
    good = {name: traces[name] for name in neighbours if name in traces}
    found: dict[str, dict[int, float]] = defaultdict(dict)
    for place in {place for trace in bad.values() for place in trace.lines}:
        weights = [trace.lines[place] for trace in bad.values() if place in trace.lines]
        runs = len(weights) + sum(place in trace.lines for trace in good.values())
        found[place[0]][place[1]] = sum(weights) / math.sqrt(len(bad) * runs)
    return Spectrum(
        {path: found[path] for path in sorted(found) if job.work.toolchain.is_source(path)}, bad, good
    )


def _likeness(one: str, other: str) -> int:
    """Tests of one file, class and subject start alike."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(one))
