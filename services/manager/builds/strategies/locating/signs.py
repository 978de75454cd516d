"""Gathering the signs of a fault: coverage, the traceback, recent changes and names."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence

from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.suite import failing_lines, source_of
from services.manager.builds.job import Job
from services.manager.builds.repository.recent import recently_changed
from services.manager.builds.repository.text import hunks
from services.manager.builds.repository.tree import Tree
from services.manager.builds.repository.words import identifiers, spoken_words, stem_of, words
from services.manager.builds.strategies.locating.missing import missing_place
from services.manager.builds.strategies.locating.place import Place
from services.manager.builds.strategies.locating.ranking import IN_TRACEBACK, JUST_CHANGED, Signs
from services.manager.builds.strategies.locating.spectrum import FAILING_TRACED, Lines, spectrum_of

MOST_FILES = 30
MOST_NAMES = 60
_FRAME = re.compile(r'((?:[\w.-]++/)*+[\w.-]++)"?(?::\[?|, line |\()(\d++)')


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
    stems = {stem_of(case.file) for case in failing}
    signs = Signs(clues, statement, covered, framed, changed, recent, tables, work.named_files, stems)
    places = await asyncio.to_thread(signs.ranked, texts, work.is_new or bool(work.only_file))
    missing = missing_place(job, tree, failing, texts, places)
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
    stems = {stem_of(case.file) for case in failing} | words(clues)
    for path in sources:
        if stem_of(path) in stems:
            scores[path] += 1
    return sorted(sorted(scores), key=lambda path: -scores[path])
