"""A version from which the search goes on: the code as it stands, or a near miss."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.suite import failures, source_of
from services.manager.builds.job import Job
from services.manager.builds.repository.mutations.excerpt import Excerpt
from services.manager.builds.repository.outline import definitions
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.locating.place import Place
from services.manager.builds.strategies.locating.signs import locate
from services.manager.builds.strategies.locating.spectrum import Spectrum, spectrum_of

LONG_TABLE = 15


@dataclass(eq=False)
class Lead:
    tree: Tree
    failing: Sequence[Case]
    # What a model is told of the failure.
    told: str
    spectrum: Spectrum
    places: list[Place]
    # How many near misses it lies from the start.
    depth: int = 0
    visits: Counter[Place] = field(default_factory=Counter)
    # The lines at which some change made a failing test pass, though it was not the right change.
    levers: set[tuple[str, int]] = field(default_factory=set)
    _lines: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    async def at(cls, job: Job, tree: Tree, failing: Sequence[Case], told: str = "", depth: int = 0) -> Self:
        told = job.redact(failures(failing[:1])) or told
        places = await locate(job, tree, failing, failures(failing) or told)
        return cls(tree, failing, told, await spectrum_of(job, tree, failing), places, depth)

    @cached_property
    def test(self) -> str:
        """The first failing test, with its parameters."""
        return "".join(f"{case.name}\n{source_of(case, self.tree)}" for case in self.failing[:1])

    def lines(self, path: str) -> list[str]:
        if path not in self._lines:
            self._lines[path] = (self.tree.text(path) or "").split("\n")
        return self._lines[path]

    def parts(self, place: Place) -> list[Place]:
        """A small file is one place, and its functions are changed one by one."""
        if place.definition or not (listed := definitions(place.path, self.tree.text(place.path) or "")):
            return [place]
        inside = (
            one for one in listed if one.kind != "class" and place.start <= one.start <= one.end <= place.end
        )
        return [replace(place, start=one.start, end=one.end, definition=one) for one in inside] or [place]

    def excerpt(self, place: Place) -> Excerpt:
        return Excerpt(place.path, self.tree.text(place.path) or "", place.start, place.end)

    def share(self, place: Place) -> float:
        """Its score beside the best place's, from 0 to 1."""
        return (place.score + 0.1) / (self.places[0].score + 0.1)

    def promise(self, place: Place) -> float:
        """The likeliest place is tried most often, and each gets a turn before long."""
        is_lever = any(path == place.path and place.start <= line <= place.end for path, line in self.levers)
        # A long table takes a model long to read, and what it plainly lacks needs no model.
        is_table = bool(
            place.definition and place.definition.kind == "data" and place.end - place.start > LONG_TABLE
        )
        return (
            self.share(place) ** 2 * (1.3 if is_lever else 0.2 if is_table else 1) / (1 + self.visits[place])
        )

    def line_shares(self, place: Place, code: Excerpt) -> dict[int, float]:
        """From 0 to 1 for each line. Coverage may name only one line of a statement that has several."""
        lines = dict(place.lines)
        for statement in code.statements:
            numbers = range(statement.start, statement.header_end + 1)
            lines |= dict.fromkeys(numbers, max((place.lines.get(n, 0) for n in numbers), default=0))
        best = max(lines.values(), default=0)
        return {
            number: lines.get(number, 0) / best if best else 1 for number in range(place.start, place.end + 1)
        }
