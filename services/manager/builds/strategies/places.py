"""Finding where a fault lies, or where a change belongs, with no model."""

import asyncio
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher

from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.suite import failing_lines, source_of
from services.manager.builds.job import Job
from services.manager.builds.repository.outline import Definition, definitions
from services.manager.builds.repository.recent import recently_changed
from services.manager.builds.repository.text import hunks
from services.manager.builds.repository.tree import Tree
from services.manager.builds.repository.words import identifiers, spoken_words, words
from services.manager.builds.strategies.spectrum import FAILING_TRACED, Lines, spectrum_of

MOST_PLACES = 12
MOST_FILES = 30
MOST_NAMES = 60
SMALL_FILE = 30
LONGEST_PLACE = 80
# What each sign adds to a place's score. Coverage adds up to 1.
IN_TRACEBACK, NAMED, CLASS_NAMED, JUST_CHANGED, SHARED_WORDS, USED_BY = 0.5, 0.4, 0.1, 1.0, 0.3, 0.6
IN_TABLE, LINES_RUN = 0.9, 0.3
_FRAME = re.compile(r'((?:[\w.-]++/)*+[\w.-]++)"?(?::\[?|, line |\()(\d++)')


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


async def locate(job: Job, tree: Tree, failing: Sequence[Case], output: str) -> list[Place]:
    """The likeliest first. `output` is what the failing checks said."""
    work, sources = job.work, set(job.work.sources(tree))
    clues = "\n".join(
        [work.request, output, *(f"{c.name}\n{source_of(c, tree)}" for c in failing[:FAILING_TRACED])]
    )
    is_traced = len(sources) > 1 or not work.is_new
    covered = (await spectrum_of(job, tree, failing)).suspicion if is_traced else {}
    framed, changed = _framed(output, sources), _changed(tree)
    recent = await recently_changed(tree, job.journal.state.head) if failing and work.order.repo else {}
    tables = {} if framed else await _tables(tree, failing, sources)
    by_coverage = sorted(covered, key=lambda path: -max(covered[path].values()))
    named = [
        path for path in (*changed, *framed, *work.named_files, *tables, *by_coverage) if path in sources
    ]
    if len(sources) <= MOST_FILES:
        named += sorted(sources)
    elif not covered:
        named += [*await _mentioning(tree, clues, failing, sources), *sources.intersection(recent)]
    texts = {path: tree.text(path) or "" for path in list(dict.fromkeys(named))[:MOST_FILES]}
    statement = "".join(failing_lines(case, tree) for case in failing[:1])
    stems = {_stem(case.file) for case in failing}
    signs = _Signs(clues, statement, covered, framed, changed, recent, tables, work.named_files, stems)
    places = await asyncio.to_thread(signs.ranked, texts, work.is_new or bool(work.only_file))
    missing = _missing(job, tree, failing, texts, places)
    return [*missing, *places]


async def _tables(tree: Tree, failing: Sequence[Case], sources: set[str]) -> dict[str, set[int]]:
    """The lines on which a word of the test's strings is a key. No test is seen to run a table."""
    spoken = [word for case in failing[:1] for word in spoken_words(source_of(case, tree))][:MOST_NAMES]
    found = defaultdict(set)
    for match in (
        await tree.search(rf"""^\s+['"]({"|".join(spoken)})['"][:,]""", "-E", "-i") if spoken else ()
    ):
        if match.path in sources:
            found[match.path].add(match.line)
    return found


def _missing(
    job: Job, tree: Tree, failing: Sequence[Case], texts: Mapping[str, str], places: Sequence[Place]
) -> list[Place]:
    """Beside the likest function of the class or file that the error names."""
    case = failing[0] if failing and not job.work.is_new else None
    found = re.search(job.work.toolchain.missing, case.message) if case else None
    name = next(filter(None, found.groups()), "") if found else ""
    if not (case and name and f"{name}(" in (tree.text(case.file) or case.message)):
        return []
    owners = identifiers(next(line for line in case.message.split("\n")[::-1] if name in line))
    functions = [
        (p, one) for p, text in texts.items() for one in definitions(p, text) if one.kind == "function"
    ]
    beside = [
        (path, one)
        for path, one in functions
        if (one.qualified.rpartition(".")[0] or _stem(path))
        in {*owners, *[_stem(case.file)] * (not one.is_member)}
    ]
    if not beside or any(one.name == name for _, one in beside):
        return []
    path, one = max(
        beside,
        key=lambda pair: (
            pair[1].qualified.rpartition(".")[0] in owners,
            SequenceMatcher(None, name, pair[1].name).ratio(),
        ),
    )
    return [
        Place(path, one.start, one.end, one, max(p.score for p in places) + 1 if places else 1, missing=name)
    ]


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
