"""What a model sees of a fault. On a CPU every token of it costs time, and all calls for one place share it."""

from services.manager.builds.briefing import cut, fenced
from services.manager.builds.edits.lines import indent
from services.manager.builds.evidence.suite import source_of, source_up_to_failure
from services.manager.builds.job import Job
from services.manager.builds.strategies.locating.place import Place
from services.manager.builds.strategies.search.lead import Lead

BRIEF_TOKENS = 160
BRIEF_LINES = 24
MOST_CALLS = 4


async def shown(job: Job, lead: Lead, place: Place, *, is_brief: bool) -> list[str]:
    """The test and its failure come first, since they are the same for every place."""
    room = BRIEF_TOKENS if is_brief else await job.context(job.crew.agent_for("generate")) // 10
    code = _brief(lead, place) if is_brief else place.text(lead.tree)
    is_whole_file = code.strip() == (lead.tree.text(place.path) or "").strip()
    heading = None if is_whole_file or is_brief else f"{place.path}, lines {place.start} to {place.end}"
    parts, told = [], lead.told
    for case in lead.failing[:1]:
        test = source_up_to_failure(case, lead.tree) if is_brief else source_of(case, lead.tree)
        parts += [fenced(case.file, cut(test, room + room // 4))] * bool(test)
        told = told.partition("\n")[2] if is_brief and test else told
    parts += [cut(told, room), fenced(place.path, code, heading)]
    for one in filter(None, (part.definition for part in lead.parts(place)[:MOST_CALLS])):
        if given := lead.spectrum.first.calls.get((place.path, one.start)):
            parts.append(job.redact(job.prompts.task("called", name=one.name, arguments=given)))
    return parts


def window(lead: Lead, place: Place) -> range:
    """The lines of a long place's body that a brief prompt shows: the stretch that holds most suspicion."""
    first = max(place.start, place.definition.body) if place.definition else place.start
    starts = range(first, max(first, place.end - BRIEF_LINES + 1) + 1)
    start = max(starts, key=lambda start: sum(place.lines.get(start + n, 0) ** 3 for n in range(BRIEF_LINES)))
    return range(start, min(place.end + 1, start + BRIEF_LINES))


def _brief(lead: Lead, place: Place) -> str:
    """With the first paragraph of its docstring."""
    lines, one, body = lead.lines(place.path), place.definition, window(lead, place)
    head = lines[one.start - 1 : (one.docstring or one.body) - 1] if one else []
    if one and one.docstring:
        first, more, _ = "\n".join(lines[one.docstring - 1 : one.body - 1]).partition("\n\n")
        head.append(first + first.lstrip(" \tr")[:3] * bool(more))
    gap = [indent(lines[body.start - 1]) + "..."] if body else []
    before, after = gap * bool(one and body.start > one.body), gap * (body.stop <= place.end)
    return "\n".join([*head, *before, *lines[body.start - 1 : body.stop - 1], *after])
