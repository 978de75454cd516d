"""Which candidate gains: the failing tests first, then those that cover the change, and only then all."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from services.manager.builds.environment.results import Case, Screened
from services.manager.builds.environment.wording import PLACE
from services.manager.builds.evidence.examiner import MOST_TARGETS
from services.manager.builds.evidence.overfitting import special_case
from services.manager.builds.evidence.version import Version
from services.manager.builds.job import Job
from services.manager.builds.repository.mutations.splice import Splice
from services.manager.builds.repository.outline import parses
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.search.lead import Lead
from services.manager.builds.strategies.search.screening import as_splice, can_screen, screened
from services.manager.builds.strategies.trimming import size_of, trimmed, with_comments_kept

SCREEN_SECONDS = 15
# A mechanical change that is less likely than this is not worth a test run of its own, nor a closer look.
WORTH_A_RUN, WORTH_FOLLOWING = 0.25, 0.5
# Less likely than this, one that passes waits while the model has a turn.
LIKELY = 0.45
MOST_BROKEN, MOST_LONG_SHOTS = 3, 2


@dataclass(frozen=True)
class NearMiss:
    """It passes some of the failing tests or gets further in one, or it passes them and breaks a few others."""

    tree: Tree
    failing: Sequence[str]
    depth: int


class Judge:
    """For one starting point."""

    def __init__(self, job: Job, start: Version, failing: Sequence[Case], tally: Counter[str]) -> None:
        self._job, self._start, self._tally = job, start, tally
        self._failing = failing[:MOST_TARGETS]
        self._targets = [case.id for case in self._failing]
        # The tests that only the whole suite showed to break. Later candidates meet them first.
        self._guards: list[str] = []
        self._seen: set[object] = {start.tree.key}
        self.near_misses: list[NearMiss] = []
        # Changes that pass, and may do so by luck.
        self.long_shots: list[tuple[Lead, Splice]] = []
        # The versions that got the whole examination.
        self.examined: list[Version] = []

    @property
    def tried(self) -> int:
        return len(self._seen)

    async def among_splices(
        self, lead: Lead, splices: list[Splice], seconds: float, *, is_mechanical: bool
    ) -> Version | None:
        """The first that gains. Those that were judged are taken out of `splices`."""
        deadline, failing = time.monotonic() + seconds, lead.failing[:MOST_TARGETS]
        splices[:] = [one for one in dict.fromkeys(splices) if self._is_new(lead, one)]
        results, guards = dict[Splice, Screened | None](), list(self._guards)
        for splice in list(splices):
            if guards != self._guards:
                guards = list(self._guards)
                results = {one: found for one, found in results.items() if not (found and found.passed)}
            is_late = time.monotonic() > deadline
            if splice not in results and not is_late:
                left = (
                    [one for one in splices if one not in results] if can_screen(lead, splice) else [splice]
                )
                results |= await self._screened(lead, left, min(deadline - time.monotonic(), SCREEN_SECONDS))
            if splice not in results or (not results[splice] and is_late):
                continue
            splices.remove(splice)
            result = results[splice]
            # A screening allows little time, and what a model wrote is worth more of it.
            if result and not is_mechanical and "TookTooLong" in "".join(result.failed.values()):
                result = None
            if not result and (splice.weight >= WORTH_A_RUN or not is_mechanical):
                result = await self._run(splice.applied(lead.tree), failing)
            if result:
                self._seen.add(_identity(lead, splice))
                self._tally["mechanical" if is_mechanical else "written"] += 1
                self._job.is_guessing |= not is_mechanical and len(result.passed) < len(failing)
                if gain := await self._weigh(lead, splice, result, is_mechanical):
                    return gain
                if is_mechanical and len(self.long_shots) >= MOST_LONG_SHOTS:
                    splices.clear()
                    break
        return None

    async def among_trees(self, lead: Lead, trees: Sequence[Tree]) -> Version | None:
        """The smallest of those that pass most, if it gains."""
        job, failing = self._job, lead.failing[:MOST_TARGETS]
        new = {
            tree.key: tree
            for one in trees
            if (tree := with_comments_kept(lead.tree, one)).key not in self._seen
        }
        self._seen |= new.keys()
        self._tally["written"] += len(new)
        results = {tree: await self._run(tree, failing) for tree in new.values()}
        job.is_guessing |= any(len(result.passed) < len(failing) for result in results.values())
        for tree in sorted(results, key=lambda one: (-len(results[one].passed), size_of(lead.tree, one))):
            splice = as_splice(lead.tree, tree)
            if job.is_guessing and not job.work.is_new and splice and _special_case(lead, splice):
                continue
            if results[tree].passed or not failing or job.work.is_new:
                if gain := await self._confirmed(lead, tree):
                    return gain
            elif _is_further(lead, results[tree]):
                self._follow(lead, tree, list(results[tree].failed))
        return None

    async def among_long_shots(self) -> Version | None:
        """For when nothing better was found. Such a patch is handed over, and not vouched for."""
        examiner = self._job.examiner
        for lead, splice in self.long_shots[:MOST_LONG_SHOTS]:
            examiner.long_shots.append(splice)
            if gain := await self._confirmed(lead, splice.applied(lead.tree), is_mechanical=True):
                return gain
            examiner.long_shots.pop()
        self.long_shots = []
        return None

    def _is_new(self, lead: Lead, splice: Splice) -> bool:
        old = lead.lines(splice.path)[splice.start - 1 : splice.stop - 1]
        is_same = "".join(splice.lines).split() == "".join(old).split()
        if is_same or _identity(lead, splice) in self._seen or _special_case(lead, splice):
            return False
        with suppress(UnicodeEncodeError):  # The file's encoding may lack a character that a model wrote.
            return "".join(splice.lines).isascii() or bool(splice.applied(lead.tree))
        return False

    async def _screened(
        self, lead: Lead, splices: Sequence[Splice], seconds: float
    ) -> dict[Splice, Screened | None]:
        failing = lead.failing[:MOST_TARGETS]
        guards = [
            name for name in (*self._targets, *self._guards) if name not in {case.id for case in failing}
        ]
        return await screened(self._job, lead, splices, failing, guards, seconds)

    async def _weigh(
        self, lead: Lead, splice: Splice, result: Screened, is_mechanical: bool
    ) -> Version | None:
        if result.passed:
            lead.levers.add((splice.path, splice.start))
        elif not _is_further(lead, result):
            return None
        tree = splice.applied(lead.tree)
        # A blind change that mends only some of the tests which share a fault is most likely luck.
        is_partial = (
            any(_shares_fault(lead, splice, name, result) for name in result.failed) and is_mechanical
        )
        if result.passed and not (result.broken or is_partial):
            if result.comparison and not lead.depth:
                self._job.examiner.comparisons[tree.key] = result.comparison
            if _is_long_shot(lead, splice, result):
                if is_mechanical:  # If the model comes to the same change, it is likely after all.
                    self._seen.discard(_identity(lead, splice))
                self.long_shots.append((lead, splice))
                return None
            return await self._confirmed(lead, tree, is_mechanical)
        if not (result.broken and (is_mechanical or result.failed)) and (
            splice.weight >= WORTH_FOLLOWING or not is_mechanical
        ):
            self._follow(lead, tree, [*result.failed, *result.broken])
        return None

    async def _confirmed(self, lead: Lead, tree: Tree, is_mechanical: bool = False) -> Version | None:
        job, start, examiner = self._job, self._start.tree, self._job.examiner
        trees = [tree]
        if job.is_guessing and job.is_hunting(targets := self._failing) and (lead.depth or not is_mechanical):
            passing = len((await self._run(tree, targets)).passed)

            async def suffices(smaller: Tree) -> bool:
                return len((await self._run(smaller, targets)).passed) >= passing

            trees.insert(0, await trimmed(start, tree, suffices))
        for one in {one.key: one for one in trees}.values():
            await self._compare(lead, one)
            self.examined.append(version := await examiner.examine(one))
            if not version.broken:
                break
        if version.score > self._start.score and not (version.broken > self._start.broken and lead.failing):
            return version
        if broken := [
            case.id for case in version.failing if case.id not in self._targets and "::" in case.id
        ]:
            self._guards = list(dict.fromkeys([*self._guards, *broken[:MOST_BROKEN]]))
            if len(broken) <= MOST_BROKEN and not is_mechanical:
                self._follow(lead, tree, broken)
        return None

    async def _compare(self, lead: Lead, tree: Tree) -> None:
        comparisons = self._job.examiner.comparisons
        if self._job.work.is_new or tree.key in comparisons or not (splice := as_splice(lead.tree, tree)):
            return
        if not lead.depth and (result := (await self._screened(lead, [splice], SCREEN_SECONDS)).get(splice)):
            comparisons.update({tree.key: result.comparison} if result.comparison else {})

    async def _run(self, tree: Tree, failing: Sequence[Case]) -> Screened:
        """These tests alone, from its files."""
        examiner, names = self._job.examiner, [case.id for case in failing]
        if not names or not all(
            parses(path, tree.text(path) or "") or not parses(path, tree.original.text(path) or "")
            for path in tree.changes
        ):
            return Screened()
        tested = await examiner.test(tree, names, examiner.target_seconds)
        cases = {case.id: case for case in tested.cases}
        # A file that would not load is one case, until it loads.
        passed = [n for n in names if (cases[n].status == "passed" if n in cases else tested.passed > 0)]
        failed = {name: cases[name].message if name in cases else "" for name in names if name not in passed}
        return Screened(passed=passed, failed=failed)

    def _follow(self, lead: Lead, tree: Tree, failing: Sequence[str]) -> None:
        if not self._job.work.is_new:
            self.near_misses.append(NearMiss(tree, failing, lead.depth + 1))


def _identity(lead: Lead, splice: Splice) -> object:
    """The same for two that differ only in the spaces inside their lines."""
    lines = tuple((len(line) - len(line.lstrip()), *line.split()) for line in splice.lines)
    return lead.tree.key, splice.path, splice.start, splice.stop, lines


def _special_case(lead: Lead, splice: Splice) -> str | None:
    return special_case(lead.lines(splice.path), splice, lead.test)


def _is_long_shot(lead: Lead, splice: Splice, result: Screened) -> bool:
    """New lines that only avert a crash have no reason to change what worked."""
    is_crash = any(splice.path in PLACE.findall(case.message) for case in lead.failing)
    spoils = bool(result.comparison and result.comparison.spoilt) and is_crash and splice.start == splice.stop
    return splice.weight < LIKELY or spoils or bool(result.comparison and result.comparison.crash)


def _is_further(lead: Lead, result: Screened) -> bool:
    return any(
        case.model_copy(update={"message": result.failed[case.id]}).line > case.line > 0
        for case in lead.failing
        if case.id in result.failed
    )


def _shares_fault(lead: Lead, splice: Splice, name: str, result: Screened) -> bool:
    """Whether a test that still fails runs the changed line, or is another case of a test that now passes."""
    trace = lead.spectrum.failing.get(name)
    is_sibling = any(other.partition("[")[0] == name.partition("[")[0] for other in result.passed)
    return is_sibling or not result.passed or bool(trace and (splice.path, splice.start) in trace.lines)
