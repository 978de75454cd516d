"""Mending or changing code that exists, until nothing trustworthy fails."""

from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.version import Version
from services.manager.builds.job import Job
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.repair import Repair
from shared.builds import PhaseName

ROUNDS = 24
# For tests that only seem to be about the request.
TRIES_AT_RELATED_TESTS = 3


class Change:
    name: PhaseName = "generate"

    def __init__(self, job: Job) -> None:
        self._job = job
        self._start = job.best
        self._repair = Repair(job)
        self._spare_rounds = TRIES_AT_RELATED_TESTS

    def rounds(self) -> int:
        return ROUNDS

    def is_done(self, versions: list[Version]) -> bool:
        best = self._job.best
        return self._repair.is_stalled or not (
            best.faults or (best.tree.changes and self._failing(best) and self._spare_rounds)
        )

    async def propose(self, versions: list[Version]) -> Tree | None:
        best = self._job.best
        self._spare_rounds -= not best.faults
        return await self._repair.propose(best, best.faults, self._failing(best))

    def _failing(self, version: Version) -> list[Case]:
        return version.failing or [
            case for case in version.failing_team_tests if case.id in self._job.reproductions
        ]

    def choose(self, versions: list[Version]) -> Version:
        # A later version that scores the same may have one compiler error fewer. One that gains no test has nothing.
        return max([self._start, *reversed(versions)], key=lambda version: version.score)
