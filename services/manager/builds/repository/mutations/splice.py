"""A change to a few neighbouring lines. Making one costs nothing, unlike a version of a large file."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from services.manager.builds.repository.tree import Tree


@dataclass(frozen=True)
class Splice:
    path: str
    # The first line that goes, and the first that stays. They are the same for an insertion.
    start: int
    stop: int
    lines: tuple[str, ...]
    # How often a change of this kind is the true fix when it passes the tests, from 0 to 1.
    weight: float = field(default=1, compare=False)

    def within(self, lines: Sequence[str], first: int = 1) -> list[str]:
        """`lines` start at the file's line `first`."""
        return [*lines[: self.start - first], *self.lines, *lines[self.stop - first :]]

    def applied(self, tree: Tree) -> Tree:
        return tree.with_texts({self.path: "\n".join(self.within((tree.text(self.path) or "").split("\n")))})
