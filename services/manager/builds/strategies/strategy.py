"""What a way of repairing code offers."""

from collections.abc import Sequence
from typing import Protocol

from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.version import Version
from services.manager.builds.repository.tree import Tree
from shared.builds import Check


class Strategy(Protocol):
    # The latest round showed that another strategy should have a turn, or that this one has nothing left to try.
    is_stalled: bool
    is_spent: bool

    async def propose(
        self, version: Version, faults: Sequence[Check], failing: Sequence[Case]
    ) -> Tree | None:
        """One round of work on these faults and failing tests. None if it came to nothing."""
