"""A stretch of code that a model can be shown."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from services.manager.builds.repository.outline import Definition
from services.manager.builds.repository.tree import Tree


@dataclass(frozen=True)
class Place:
    path: str
    start: int
    end: int
    # None for a whole file, or for lines outside any definition.
    definition: Definition | None = None
    score: float = 0
    # How suspicious its lines are. Empty if nothing tells them apart.
    lines: Mapping[int, float] = field(default_factory=dict, compare=False)
    # The name of a function that the tests call, and that should stand beside this one.
    missing: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.start}" + (f" ({self.definition.qualified})" if self.definition else "")

    def text(self, tree: Tree) -> str:
        return "\n".join((tree.text(self.path) or "").split("\n")[self.start - 1 : self.end])
