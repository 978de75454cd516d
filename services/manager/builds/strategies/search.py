"""Code finds the place, the model writes candidates for it, and the tests pick."""

from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing

from services.manager.builds.assignment import SHORT_DOCSTRING
from services.manager.builds.briefing import cut, fenced
from services.manager.builds.edits.lines import indent
from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.examiner import MOST_TARGETS
from services.manager.builds.evidence.suite import failures, source_of
from services.manager.builds.evidence.version import Version
from services.manager.builds.job import Job
from services.manager.builds.repository.outline import parses
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.places import Place, locate
from services.manager.builds.strategies.trimming import size_of, trimmed, with_comments_kept
from services.manager.builds.strategies.writing import Writing, candidates
from shared.builds import Check
from shared.models.chat import estimate_tokens

SAMPLES = 4
# Rounds with no gain before the tool loop gets a turn, and rounds with no new candidate before the search ends.
PATIENCE = 6
# A longer place is edited in part, since copying it would take most of the time.
LONGEST_REWRITE = 25
PLACES_TOLD = 5


class Search:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.is_stalled = self.is_spent = False
        self._start: Tree | None = None
        self._places: list[Place] = []
        self._visits: Counter[Place] = Counter()
        self._tried: set[str] = set()
        self._rounds_without_gain = self._idle_rounds = 0

    async def propose(
        self, version: Version, faults: Sequence[Check], failing: Sequence[Case]
    ) -> Tree | None:
        job, tree, agent = self._job, version.tree, self._job.crew.agent_for("generate")
        told = job.redact(failures(failing[:1])) or await job.told(
            agent, [one for one in faults if one.kind != "code"]
        )
        if not self._start or self._start.key != tree.key:
            self._start, self._visits = tree, Counter()
            self._places = await locate(job, tree, failing, failures(failing) or told)
            job.journal.state.build.places = [str(place) for place in self._places[:PLACES_TOLD]]
        self._tried.add(tree.key)
        known, best = len(self._tried), None
        if self._places:
            # The likeliest place is tried most often, and each gets a turn before long.
            place = max(self._places, key=lambda one: (one.score + 0.1) / (1 + self._visits[one]))
            if not (job.work.is_new or job.work.only_file):
                await job.journal.once(f"Looking at {place} in {job.place}")
            best = await self._try(version, await self._writing(tree, place, failing, told), failing)
            self._visits[place] += 1 if len(self._tried) > known else 2
        has_gained = best is not None and best.score > version.score
        self._rounds_without_gain = 0 if has_gained else self._rounds_without_gain + 1
        self._idle_rounds = 0 if len(self._tried) > known else self._idle_rounds + 1
        self.is_spent = (
            self._idle_rounds >= min(PATIENCE, len(self._places) + 1) * job.journal.state.allowances
        )
        self.is_stalled = not has_gained and (
            self._rounds_without_gain % PATIENCE == 0 or job.steers.get(agent, False)
        )
        return best.tree if best else None

    async def _try(self, version: Version, step: Writing, failing: Sequence[Case]) -> Version | None:
        """The best new candidate, if the tests that it is meant for do not rule it out."""
        job, start, examined = self._job, version.tree, list[Version]()
        targets = [case.id for case in failing[:MOST_TARGETS]]
        wanted = SAMPLES if targets and not job.work.is_new else 1
        repeats = 0
        async with aclosing(candidates(job, step, start, wanted)) as batches:
            async for batch in batches:
                new = {
                    tree.key: tree
                    for one in batch
                    if (tree := with_comments_kept(start, one)).key not in self._tried
                }
                self._tried |= new.keys()
                passing = {tree: await self._passing(tree, targets) for tree in new.values()}
                self._job.is_guessing |= any(count < len(targets) for count in passing.values())
                for tree in sorted(passing, key=lambda one: (-passing[one], size_of(start, one))):
                    if passing[tree] or not targets or job.work.is_new:
                        examined.append(await self._examined(start, tree, targets, passing[tree]))
                        if examined[-1].score > version.score:
                            return examined[-1]
                repeats += not new
                if repeats > 1:
                    break
        return max(examined, key=lambda one: one.score, default=None)

    async def _passing(self, tree: Tree, targets: Sequence[str]) -> int:
        """How many of the failing tests it passes. They alone are run."""
        examiner = self._job.examiner
        if not targets or not all(
            parses(path, tree.text(path) or "") or not parses(path, tree.original.text(path) or "")
            for path in tree.changes
        ):
            return 0
        tested = await examiner.test(tree, targets, examiner.target_seconds)
        statuses = {case.id: case.status for case in tested.cases}
        # A file that would not load is one case, until it loads.
        return sum(
            statuses.get(name) == "passed" or (name not in statuses and tested.passed > 0) for name in targets
        )

    async def _examined(self, start: Tree, tree: Tree, targets: Sequence[str], passing: int) -> Version:
        examiner = self._job.examiner
        if (
            self._job.is_guessing
            and passing
            and not self._job.work.is_new
            and self._job.examiner.suite.required
        ):

            async def suffices(smaller: Tree) -> bool:
                return await self._passing(smaller, targets) >= passing

            smaller = await examiner.examine(await trimmed(start, tree, suffices))
            if not smaller.broken:
                return smaller
        return await examiner.examine(tree)

    async def _writing(self, tree: Tree, place: Place, failing: Sequence[Case], told: str) -> Writing:
        job, work, agent = self._job, self._job.work, self._job.crew.agent_for("generate")
        context, code, one = await job.context(agent), place.text(tree), place.definition
        is_whole_file = code.strip() == (tree.text(place.path) or "").strip()
        is_whole = is_whole_file or bool(one and (one.start, one.end) == (place.start, place.end))
        is_short = place.end - (one.body if one else place.start) < LONGEST_REWRITE
        form = (
            "file"
            if is_whole_file and (is_short or work.is_new)
            else "definition"
            if is_whole and is_short
            else "lines"
        )
        test = source_of(failing[0], tree) if failing else ""
        parts = [
            fenced(failing[0].file, cut(test, context // 10)) if test else "",
            fenced(
                place.path,
                code,
                None if is_whole_file else f"{place.path}, lines {place.start} to {place.end}",
            ),
            cut(told, context // 10),
            job.prompts.task(
                "repair", form=form, path=place.path, name=one and one.qualified, is_fault=bool(told)
            ),
        ]
        step = Writing(
            agent,
            job.prompts.system.generate,
            parts,
            "Fix what fails." if told else "Write the code.",
            place.path,
        )
        step.lines = None if is_whole_file else (place.start, place.end)
        step.is_sampled, step.tries = self._visits[place] > 0, 1 if failing or work.stub else 2
        if work.is_new:
            step.shown = {path: tree.text(path) or "" for path in work.sources(tree) if path != place.path}
        if told and not work.is_new:
            step.max_tokens = max(context // 16, estimate_tokens(code) * 2) * (1 + self._idle_rounds)
        step.diagnosis = job.prompts.task("diagnosis") if failing and not work.is_new else ""
        if form == "lines":
            step.opening = "<<<<<<< SEARCH"
        elif form == "definition" and one and one.docstring:
            _start_at_the_body(step, code.split("\n")[: one.body - one.start], one.docstring - one.start)
        return step


def _start_at_the_body(step: Writing, lines: list[str], docstring: int) -> None:
    """A model would copy a docstring, which may be longer than the code. One that a reply lacks is kept."""
    stand_in = f"\n{indent(lines[docstring])}{SHORT_DOCSTRING}"
    step.opening = "\n".join(lines[:docstring]) + stand_in
    step.tidy = lambda reply: reply.model_copy(update={"text": reply.text.replace(stand_in, "", 1)})
