"""Choosing between the search and the tool loop by what the model is seen to do."""

from collections.abc import Sequence

from services.manager.builds.briefing import fenced_diff
from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.version import Version
from services.manager.builds.job import Job
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.search.loop import Search
from services.manager.builds.strategies.strategy import Strategy
from services.manager.builds.strategies.tool_loop import ToolLoop
from services.manager.builds.strategies.writing import Writing, write
from shared.builds import Check

TRIES_AT_A_FILE = 2


class Repair:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._strategies: list[Strategy] = []
        self._files_asked_for: list[str] = []

    @property
    def is_stalled(self) -> bool:
        return bool(self._strategies) and all(strategy.is_spent for strategy in self._strategies)

    async def propose(
        self, version: Version, faults: Sequence[Check], failing: Sequence[Case]
    ) -> Tree | None:
        job, agent = self._job, self._job.crew.agent_for("generate")
        for path in version.missing:
            if self._files_asked_for.count(path) < TRIES_AT_A_FILE and not job.steers.get(agent):
                self._files_asked_for.append(path)
                return await self._write_missing(version.tree, path)
        if not self._strategies:
            # Failing tests, or a project that is small enough to show whole, leave nothing to explore.
            is_located = failing or job.work.is_new or job.work.only_file
            self._strategies = [Search(job), ToolLoop(job)]
            if job.steers.get(agent, not is_located):
                self._strategies.reverse()
        first, second = self._strategies
        if first.is_spent or (first.is_stalled and not second.is_spent):
            self._strategies.reverse()
        return await self._strategies[0].propose(version, faults, failing)

    async def _write_missing(self, tree: Tree, path: str) -> Tree | None:
        job, agent = self._job, self._job.crew.agent_for("generate")
        done = await fenced_diff("The change so far", tree, await job.context(agent) // 5)
        task = job.prompts.task("missing", path=path, exists=path in tree)
        step = Writing(agent, job.prompts.system.generate, [done, task], "Write the code.", path)
        step.shown = {path: tree.text(path) or ""} if path in tree else {}
        step.is_sampled = self._files_asked_for.count(path) > 1
        return await write(job, step, tree)
