"""The search, one round at a time: the cheap candidates, and then the model at the likeliest place."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import aclosing

from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.version import Version
from services.manager.builds.job import Job
from services.manager.builds.repository.mutations.splice import Splice
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.locating.place import Place
from services.manager.builds.strategies.search.judging import Judge
from services.manager.builds.strategies.search.lead import Lead
from services.manager.builds.strategies.search.mechanical import PLACES, mutants
from services.manager.builds.strategies.search.rewriting import rewriting
from services.manager.builds.strategies.search.sketches import SAMPLES, STALE, Sketch, filled, sketches
from services.manager.builds.strategies.writing import candidates
from shared.builds import Check

# Rounds with no gain before the tool loop gets a turn, and rounds with no new candidate before the search ends.
PATIENCE = 6
PLACES_TOLD = 5
SKETCHES_A_ROUND = 5
# For the mechanical changes of one round: the first, and each later one.
FIRST_SECONDS, LATER_SECONDS = 20, 5
# Only mechanical changes as likely as this go before the first try of a model that can steer itself.
PLAIN_SLIP = 0.75
# A long shot waits for this many rounds, or this share of the time.
LONG_SHOT_ROUNDS, LATE = 4, 0.35
MOST_LEADS = 4
# The search follows a near miss when it is found, and returns to it less often than to its start.
NEAR_MISS_SHARE = 0.8


class Search:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._agent = job.crew.agent_for("generate")
        self.is_stalled = self.is_spent = False
        self._judge: Judge | None = None
        self._leads: list[Lead] = []
        self._mutants: dict[Lead, list[Splice]] = {}
        self._sketches: dict[tuple[Lead, Place], list[Sketch]] = {}
        self._tally: Counter[str] = Counter()
        self._rounds_without_gain = self._idle_rounds = 0

    async def propose(
        self, version: Version, faults: Sequence[Check], failing: Sequence[Case]
    ) -> Tree | None:
        job = self._job
        if not self._judge or self._leads[0].tree.key != version.tree.key:
            told = await job.told(self._agent, [one for one in faults if one.kind != "code"])
            self._judge, self._mutants = Judge(job, version, failing, self._tally), {}
            self._leads = [await Lead.at(job, version.tree, failing, told)]
            job.journal.state.build.places = [str(place) for place in self._leads[0].places[:PLACES_TOLD]]
        judge = self._judge
        known, judge.examined = judge.tried, []
        try:
            gain = await self._mechanical(judge)
            if not (gain or (judge.long_shots and self._has_waited())):
                gain = await self._ask(judge)
        finally:
            job.journal.state.build.tried = job.prompts.task(
                "tried", **{"mechanical": 0, "written": 0} | self._tally
            )
        self._rounds_without_gain = 0 if gain else self._rounds_without_gain + 1
        self._idle_rounds = 0 if judge.tried > known else self._idle_rounds + 1
        patience = min(PATIENCE, len(self._leads[0].places) + 1) * job.journal.state.allowances
        self.is_spent = self._idle_rounds >= patience
        if not gain and self._has_waited() and (gain := await judge.among_long_shots()):
            job.is_guessing |= not await self._is_able()
        self.is_stalled = not gain and (
            self._rounds_without_gain % PATIENCE == 0 or job.steers.get(self._agent, False)
        )
        best = gain or max(judge.examined, key=lambda one: one.score, default=None)
        return best.tree if best else None

    def _has_waited(self) -> bool:
        """Whether the model has had its chance to do better than a long shot, which must not be lost to the limit."""
        is_late = time.monotonic() - self._job.started > LATE * self._job.work.order.max_seconds
        rounds = min(LONG_SHOT_ROUNDS, self._job.work.order.rounds or LONG_SHOT_ROUNDS)
        return is_late or self.is_spent or self._rounds_without_gain >= rounds

    async def _mechanical(self, judge: Judge) -> Version | None:
        """Near misses that turn up are taken up at once."""
        job = self._job
        while True:
            await self._take_up(judge)
            lead = next((one for one in self._leads if one not in self._mutants), None)
            if not lead:
                break
            is_hunt = job.is_hunting(self._leads[0].failing)
            self._mutants[lead] = await asyncio.to_thread(mutants, lead) if is_hunt else []
            if gain := await self._blindly(judge, lead, LATER_SECONDS if lead.depth else FIRST_SECONDS):
                return gain
        has_begun = self._leads[0].visits.total() > 0
        return await self._blindly(judge, self._leads[0], LATER_SECONDS) if has_begun else None

    async def _blindly(self, judge: Judge, lead: Lead, seconds: float) -> Version | None:
        job, waiting = self._job, self._mutants[lead]
        is_able = await self._is_able()
        least = PLAIN_SLIP if is_able and not job.is_guessing else 0
        chosen, later = (
            [one for one in waiting if (one.weight >= least) == is_in] for is_in in (True, False)
        )
        if not chosen:
            return None
        await job.journal.once(f"Trying {len(chosen)} small changes in {job.place}")
        gain = await judge.among_splices(lead, chosen, seconds, is_mechanical=True)
        waiting[:] = [*chosen, *later]
        job.is_guessing |= bool(gain) and not is_able
        return gain

    async def _take_up(self, judge: Judge) -> None:
        """The first new near miss, since the judge meets the likeliest candidates first."""
        misses, judge.near_misses = [one for one in judge.near_misses if one.depth < len(PLACES)], []
        if not misses or len(self._leads) >= MOST_LEADS:
            return
        examiner, miss = self._job.examiner, misses[0]
        tested = await examiner.test(miss.tree, miss.failing, examiner.target_seconds)
        if failing := [case for case in tested.cases if case.status == "failed" and case.id in miss.failing]:
            await self._job.journal.once(f"Going on from a near miss, which fails {failing[0].name}")
            self._leads.append(await Lead.at(self._job, miss.tree, failing, depth=miss.depth))

    async def _ask(self, judge: Judge) -> Version | None:
        job = self._job
        choices = [
            (lead, place) for lead in self._leads for place in lead.places[: 1 if lead.depth else None]
        ]
        if not choices:
            return None
        lead, place = max(choices, key=lambda one: one[0].promise(one[1]) * NEAR_MISS_SHARE ** one[0].depth)
        if not (job.work.is_new or job.work.only_file):
            await job.journal.once(f"Looking at {place} in {job.place}")
        known, is_brief = judge.tried, await self._is_brief(lead)
        # Some faults take more than a few lines, so every third visit is a rewrite.
        is_sketched = is_brief and not place.missing and lead.visits[place] % 3 != 2
        if is_sketched and (lead, place) not in self._sketches:
            self._sketches[lead, place] = sketches(lead, place)
        if is_sketched and self._sketches[lead, place]:
            gain = await self._fill(judge, lead, place)
        else:
            gain = await self._rewrite(judge, lead, place, is_brief)
        lead.visits[place] += 1 if judge.tried > known else 2
        return gain

    async def _fill(self, judge: Judge, lead: Lead, place: Place) -> Version | None:
        for _ in range(SKETCHES_A_ROUND):
            sketch, known = max(self._sketches[lead, place], key=lambda one: one.weight), judge.tried
            splices = sorted(await filled(self._job, lead, place, sketch), key=lambda one: -one.weight)
            if gain := await judge.among_splices(lead, splices, math.inf, is_mechanical=False):
                self._job.is_guessing |= not await self._is_able()
                return gain
            sketch.weight *= 1 if judge.tried > known else STALE
            if judge.near_misses and not lead.depth:
                break
        return None

    async def _rewrite(self, judge: Judge, lead: Lead, place: Place, is_brief: bool) -> Version | None:
        job, repeats = self._job, 0
        step = await rewriting(job, lead, place, is_brief=is_brief, patience=1 + self._idle_rounds)
        wanted = SAMPLES if lead.failing and not job.work.is_new else 1
        async with aclosing(candidates(job, step, lead.tree, wanted)) as batches:
            async for batch in batches:
                known = judge.tried
                if gain := await judge.among_trees(lead, batch):
                    return gain
                if (repeats := repeats + (judge.tried == known)) > 1:
                    break
        return None

    async def _is_able(self) -> bool:
        """A model that was seen to call tools, or was trained to, can be trusted to choose its own edit."""
        facts = await self._job.crew.facts(self._agent)
        return self._job.steers.get(self._agent, "tools" in facts.capabilities)

    async def _is_brief(self, lead: Lead) -> bool:
        """Whether to ask for a few lines only, which takes a model that goes on from a given start."""
        job = self._job
        continues = job.continues.get(self._agent, (await job.crew.facts(self._agent)).continues)
        has_failed = self._leads[0].visits.total() > 0
        is_due = has_failed if await self._is_able() else has_failed or job.is_hunting(lead.failing)
        return (
            continues and is_due and not job.work.is_new and any("::" in case.id for case in lead.failing[:1])
        )
