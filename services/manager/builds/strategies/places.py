"""Finding where a fault lies, or where a change belongs, with no model."""

import asyncio
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.suite import source_of
from services.manager.builds.job import Job
from services.manager.builds.repository.outline import Definition, definitions
from services.manager.builds.repository.text import hunks
from services.manager.builds.repository.tree import Tree
from services.manager.builds.repository.words import identifiers, words

MOST_PLACES = 12
MOST_FILES = 30
MOST_NAMES = 60
FAILING_TRACED = 3
PASSING_TRACED = 40
COVERAGE_SECONDS = 30
SMALL_FILE = 30
LONGEST_PLACE = 80
# What each sign adds to a place's score. Coverage adds up to 1.
IN_TRACEBACK, NAMED, CLASS_NAMED, JUST_CHANGED, SHARED_WORDS, USED_BY = 0.5, 0.4, 0.1, 1.0, 0.3, 0.6
_FRAME = re.compile(r'((?:[\w.-]++/)*+[\w.-]++)"?(?::\[?|, line |\()(\d++)')
# By file, how suspicious each line is.
Lines = Mapping[str, Mapping[int, float]]


@dataclass(frozen=True)
class Place:
    path: str
    start: int
    end: int
    # None for a whole file, or for lines outside any definition.
    definition: Definition | None = None
    score: float = 0

    def __str__(self) -> str:
        return f"{self.path}:{self.start}" + (f" ({self.definition.qualified})" if self.definition else "")

    def text(self, tree: Tree) -> str:
        return "\n".join((tree.text(self.path) or "").split("\n")[self.start - 1 : self.end])


async def locate(job: Job, tree: Tree, failing: Sequence[Case], output: str) -> list[Place]:
    """The likeliest first. `output` is what the failing checks said."""
    work, sources = job.work, set(job.work.sources(tree))
    clues = "\n".join(
        [work.request, output, *(f"{c.name}\n{source_of(c, tree)}" for c in failing[:FAILING_TRACED])]
    )
    covered = await _suspicion(job, tree, failing) if len(sources) > 1 or not work.is_new else {}
    framed, changed = _framed(output, sources), _changed(tree)
    by_coverage = sorted(covered, key=lambda path: -max(covered[path].values()))
    named = [path for path in (*changed, *framed, *work.named_files, *by_coverage) if path in sources]
    if len(sources) <= MOST_FILES:
        named += sorted(sources)
    elif not covered:
        named += await _mentioning(tree, clues, failing, sources)
    texts = {path: tree.text(path) or "" for path in list(dict.fromkeys(named))[:MOST_FILES]}
    signs = _Signs(clues, covered, framed, changed, work.named_files, {_stem(case.file) for case in failing})
    return await asyncio.to_thread(signs.ranked, texts, work.is_new or bool(work.only_file))


async def _suspicion(job: Job, tree: Tree, failing: Sequence[Case]) -> Lines:
    """Ochiai's measure: a line that failing tests run, and their passing neighbours do not."""
    if not (failed := [case.id for case in failing[:FAILING_TRACED]]):
        return {}
    passing = [
        case.id
        for case in job.examiner.suite.before.cases
        if case.status == "passed" and case.id not in failed
    ]
    neighbours = sorted(passing, key=lambda name: -_likeness(name, failed[0]))[:PASSING_TRACED]
    traces = await job.environment.coverage(tree, [*neighbours, *failed], COVERAGE_SECONDS)
    found: dict[str, dict[int, float]] = defaultdict(dict)
    for path, number in {
        (p, n) for name in failed for p, lines in traces.get(name, {}).items() for n in lines
    }:
        runs = [name in failed for name, trace in traces.items() if number in trace.get(path, ())]
        found[path][number] = sum(runs) / math.sqrt(len(failed) * len(runs))
    return {path: lines for path, lines in found.items() if job.work.toolchain.is_source(path)}


def _likeness(one: str, other: str) -> int:
    """Tests of one file, class and subject start alike."""
    return next((n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(one))


def _framed(output: str, sources: set[str]) -> Lines:
    """A compiler or a runtime may give only the end of a path."""
    found: dict[str, dict[int, float]] = defaultdict(dict)
    # The last frame, in which the error arose, weighs most.
    for depth, (name, number) in enumerate(reversed(_FRAME.findall(output.partition("\n\nFAILED")[0])[:20])):
        for path in [name] if name in sources else [one for one in sources if one.endswith(f"/{name}")][:3]:
            found[path].setdefault(int(number), IN_TRACEBACK * (0.5 if depth else 1))
    return found


def _changed(tree: Tree) -> Lines:
    """What the team has changed is the first suspect of what has broken since."""
    found = {}
    for path in tree.changes:
        new, old = ((one.text(path) or "").split("\n") for one in (tree, tree.original))
        found[path] = {
            n + 1: JUST_CHANGED
            for start, end, _ in hunks(new, old)
            for n in range(start, max(end, start + 1))
        }
    return found


async def _mentioning(tree: Tree, clues: str, failing: Sequence[Case], sources: set[str]) -> list[str]:
    """The files that hold the rarest of the clues' names, or are named like the test."""
    names = sorted(sorted(identifiers(clues)), key=len, reverse=True)[:MOST_NAMES]
    files = defaultdict(set)
    for match in await tree.search("\n".join(names), "-F", "-w", "-o") if names else ():
        files[match.text].add(match.path)
    scores: dict[str, float] = defaultdict(float)
    for paths in files.values():
        for path in paths & sources:
            scores[path] += 1 / len(paths)
    stems = {_stem(case.file) for case in failing} | words(clues)
    for path in sources:
        if _stem(path) in stems:
            scores[path] += 1
    return sorted(sorted(scores), key=lambda path: -scores[path])


def _stem(path: str) -> str:
    name = path.rpartition("/")[2].partition(".")[0].lower()
    return name.replace("tests", "").replace("test", "").strip("_-")


@dataclass(frozen=True)
class _Signs:
    clues: str
    covered: Lines
    framed: Lines
    changed: Lines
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
        shared = {place: words(body) & asked for place, body in bodies.items()}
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
        return [
            replace(self._narrowed(place, texts[place.path], asked), score=scores[place]) for place in best
        ]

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
        score = sum(
            max(self._within(place, lines).values(), default=0) for lines in (self.framed, self.changed)
        )
        score += CLASS_NAMED * (
            (place.path in self.named_files) * 3 + (_stem(place.path) in self.test_stems | names)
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
        # With coverage, a function that the failing tests never enter is not what they mean by that name.
        is_ruled_out = bool(self.covered) and (one.kind == "function" or bool(owner)) and not suspicion
        score += (suspicion + NAMED * is_named + CLASS_NAMED * (owner in names)) * (
            0.3 if is_ruled_out else 1
        )
        return score * (0.6 if one.kind == "class" else 1)

    def _narrowed(self, place: Place, text: str, asked: set[str]) -> Place:
        """The most suspicious stretch of a place that is too long to show."""
        if place.end - place.start < LONGEST_PLACE * (3 if place.start == 1 and not place.definition else 1):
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
