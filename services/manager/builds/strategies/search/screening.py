"""Trying changes of a few lines all in one run, where the toolchain can."""

from collections.abc import Sequence

from services.manager.builds.environment.results import Case, Rewrite, Screened
from services.manager.builds.job import Job
from services.manager.builds.repository.mutations.splice import Splice
from services.manager.builds.repository.outline import Definition, definitions
from services.manager.builds.repository.text import hunks
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.search.lead import Lead


async def screened(
    job: Job,
    lead: Lead,
    splices: Sequence[Splice],
    targets: Sequence[Case],
    guards: Sequence[str],
    seconds: float,
) -> dict[Splice, Screened | None]:
    """None for one that needs a run of its own. One that time left out is absent.

    One that gains a test must also pass `guards`, and the tests that are known to run its function.
    """
    functions = {path: _functions(lead, path) for path in {one.path for one in splices}}
    rewrites, covering = dict[Splice, Rewrite](), dict[tuple[str, Definition], list[str]]()
    for splice in splices:
        if one := next((one for one in functions[splice.path] if _holds(lead, one, splice)), None):
            source = "\n".join(splice.within(lead.lines(splice.path)[one.start - 1 : one.end], one.start))
            owner = ["", *one.qualified.split(".")][-2]
            rewrites[splice] = Rewrite(
                path=splice.path, line=one.start, name=one.name, owner=owner, source=source
            )
            if (splice.path, one) not in covering:
                covering[splice.path, one] = lead.spectrum.covering(splice.path, range(one.body, one.end + 1))
    found: dict[Splice, Screened | None] = {one: None for one in splices if one not in rewrites}
    if not (rewrites and lead.spectrum.failing):
        return dict.fromkeys(splices)
    tests = list(dict.fromkeys([*guards, *(name for names in covering.values() for name in names)]))
    results = await job.environment.screen(lead.tree, list(rewrites.values()), targets, tests, seconds)
    return found | {one: results[number] for number, one in enumerate(rewrites) if number in results}


def can_screen(lead: Lead, splice: Splice) -> bool:
    return any(_holds(lead, one, splice) for one in _functions(lead, splice.path))


def as_splice(before: Tree, after: Tree) -> Splice | None:
    """If they differ in one file, from the first line that differs to the last."""
    paths = [path for path in {*before.changes, *after.changes} if before.read(path) != after.read(path)]
    if len(paths) != 1:
        return None
    old, new = ((tree.text(paths[0]) or "").split("\n") for tree in (before, after))
    if not (parts := list(hunks(old, new))):
        return None
    start, stop = parts[0][0], parts[-1][1]
    return Splice(paths[0], start + 1, stop + 1, tuple(new[start : stop + len(new) - len(old)]))


def _functions(lead: Lead, path: str) -> list[Definition]:
    return [one for one in definitions(path, "\n".join(lead.lines(path))) if one.kind == "function"]


def _holds(lead: Lead, function: Definition, splice: Splice) -> bool:
    """In its body, which a failing test runs. Swapping code that ran at import, or in another process, does nothing."""
    is_inside = function.header < function.body <= splice.start and splice.stop <= function.end + 1
    if not is_inside or (splice.start > function.end and not splice.lines[0][:1].isspace()):
        return False
    suspicion = lead.spectrum.suspicion.get(splice.path, {})
    return any(number in suspicion for number in range(function.body, function.end + 1))
