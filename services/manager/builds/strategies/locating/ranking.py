"""From the signs of a fault to its likeliest places."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from services.manager.builds.repository.outline import definitions
from services.manager.builds.repository.words import identifiers, stem_of, words
from services.manager.builds.strategies.locating.place import Place
from services.manager.builds.strategies.locating.spectrum import Lines

MOST_PLACES = 12
SMALL_FILE = 30
LONGEST_PLACE = 80
# What each sign adds to a place's score. Coverage adds up to 1.
IN_TRACEBACK, NAMED, CLASS_NAMED, JUST_CHANGED, SHARED_WORDS, USED_BY = 0.5, 0.4, 0.1, 1.0, 0.3, 0.6
IN_TABLE, LINES_RUN = 0.9, 0.3


@dataclass(frozen=True)
class Signs:
    clues: str
    # The test's statement that failed.
    statement: str
    covered: Lines
    framed: Lines
    changed: Lines
    recent: Lines
    tables: Mapping[str, set[int]]
    named_files: Sequence[str]
    test_stems: set[str]

    def ranked(self, texts: Mapping[str, str], wants_whole_files: bool) -> list[Place]:
        names, asked = identifiers(self.clues), words(self.clues)
        bodies = {}
        for path, text in texts.items():
            lines = text.removesuffix("\n").split("\n")
            for place in self._places(
                path, text, len(lines), LONGEST_PLACE * 3 if wants_whole_files else SMALL_FILE
            ):
                bodies[place] = "\n".join(lines[place.start - 1 : place.end])
        shared = {place: words(f"{place} {body}") & asked for place, body in bodies.items()}
        rarity = Counter(word for found in shared.values() for word in found)
        overlap = {place: sum(1 / rarity[word] for word in found) for place, found in shared.items()}
        scores = {
            place: self._score(place, bodies[place], names, asked) + SHARED_WORDS * min(1, overlap[place] / 2)
            for place in bodies
        }
        # Data is never run by a test, and without coverage neither is a helper seen to be.
        for user in sorted(scores, key=lambda place: -scores[place])[:5]:
            used = identifiers(bodies[user])
            for place in scores:
                one = place.definition
                if (
                    one
                    and one.name in used
                    and ((one.kind, one.qualified) == ("data", one.name) or not self.covered)
                ):
                    scores[place] = max(scores[place], scores[user] * USED_BY)
        best = sorted(scores, key=lambda place: -scores[place])[:MOST_PLACES]
        narrowed = {place: self._narrowed(place, texts[place.path], asked) for place in best}
        return [
            replace(one, score=scores[place], lines=self._lines(one, texts[one.path], asked))
            for place, one in narrowed.items()
        ]

    def _lines(self, place: Place, text: str, asked: set[str]) -> dict[int, float]:
        covered, lines = self._within(place, self.covered), text.split("\n")
        # A change that went part of the way says more about its function than about its own line.
        changed = dict.fromkeys(self._within(place, self.changed), JUST_CHANGED / 4)
        signs = [changed, *(self._within(place, one) for one in (self.framed, self.recent))]
        best = max(covered.values(), default=1)
        return {
            n: covered.get(n, 1) / best
            + sum(one.get(n, 0) for one in signs)
            + min(2, len(words(lines[n - 1]) & asked)) / 10
            for n in covered or range(place.start, place.end + 1)
        }

    def _places(self, path: str, text: str, length: int, longest_whole: int) -> Iterator[Place]:
        listed = definitions(path, text) if length > longest_whole else []
        if not listed:
            yield from [Place(path, 1, length)] * bool(text.strip())
            return
        end = 0
        for one in listed:
            if one.start > end and (one.kind != "class" or one.end - one.start < SMALL_FILE):
                end = one.end if one.kind != "class" else end
                yield Place(path, one.start, one.end, one)
        for number in self.framed.get(path, ()):
            if number <= length and not any(
                one.start <= number <= one.end and one.kind != "class" for one in listed
            ):
                yield Place(path, max(1, number - 4), min(length, number + 4))

    def _score(self, place: Place, body: str, names: set[str], asked: set[str]) -> float:
        signs = (self.framed, self.changed, self.recent)
        score = sum(max(self._within(place, lines).values(), default=0) for lines in signs)
        score += CLASS_NAMED * (
            (place.path in self.named_files) * 3 + (stem_of(place.path) in self.test_stems | names)
        )
        suspicion = max(self._within(place, self.covered).values(), default=0)
        if not (one := place.definition):
            return (
                score
                + suspicion
                + NAMED * any(found.name in names for found in definitions(place.path, body))
            )
        owner = one.qualified.rpartition(".")[0]
        is_named = one.name in names or (
            bool(words(one.name)) and words(one.name) <= asked and len(one.name) > 5
        )
        if one.kind == "data" and (
            keys := sum(one.start < n < one.end for n in self.tables.get(place.path, ()))
        ):
            score += IN_TABLE * (1 - 0.5**keys) + min(0.1, (one.end - one.start) / 2000)
        score += CLASS_NAMED * (one.name in identifiers(self.statement))
        # A function that only passes a call on has little room for a fault.
        score += LINES_RUN * min(1, len(self._within(place, self.covered)) / 12)
        # With coverage, a function that the failing tests never enter is not what they mean by that name.
        is_ruled_out = bool(self.covered) and (one.kind == "function" or bool(owner)) and not suspicion
        score += (suspicion + NAMED * is_named + CLASS_NAMED * (owner in names)) * (
            0.3 if is_ruled_out else 1
        )
        # A name that is given a value on one line is mostly only the way to what is wrong.
        return score * (
            0.6
            if one.kind == "class" or (one.kind == "data" and "(" not in body and one.start == one.end)
            else 1
        )

    def _narrowed(self, place: Place, text: str, asked: set[str]) -> Place:
        """The most suspicious stretch of a place that is too long to show."""
        is_table = bool(place.definition and place.definition.kind == "data" and self.tables.get(place.path))
        if is_table or place.end - place.start < LONGEST_PLACE * (
            3 if place.start == 1 and not place.definition else 1
        ):
            return place
        lines, signs = (
            text.split("\n"),
            [self._within(place, one) for one in (self.covered, self.framed, self.changed)],
        )
        numbers = range(place.definition.body if place.definition else place.start, place.end + 1)
        focus = max(
            numbers,
            key=lambda n: sum(one.get(n, 0) for one in signs) + len(words(lines[n - 1]) & asked) / 10,
            default=place.start,
        )
        start = min(max(place.start, focus - LONGEST_PLACE // 2), place.end - LONGEST_PLACE + 1)
        return Place(place.path, start, start + LONGEST_PLACE - 1, place.definition)

    def _within(self, place: Place, lines: Lines) -> dict[int, float]:
        found = lines.get(place.path, {})
        return (
            {number: found[number] for number in range(place.start, place.end + 1) if number in found}
            if found
            else {}
        )
