"""What the loop asks of a phase."""

from typing import Protocol

from services.manager.builds.evidence.version import Version
from services.manager.builds.repository.tree import Tree
from shared.builds import PhaseName


class Phase(Protocol):
    name: PhaseName

    def rounds(self) -> int:
        """How many it gets, unless the order says."""

    def is_done(self, versions: list[Version]) -> bool: ...

    async def propose(self, versions: list[Version]) -> Tree | None:
        """The next version, given this phase's versions so far. None if the round came to nothing."""

    def choose(self, versions: list[Version]) -> Version: ...
