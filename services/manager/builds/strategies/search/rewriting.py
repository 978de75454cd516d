"""Asking a model for a whole place again, or for edits of its own choosing."""

from services.manager.builds.assignment import SHORT_DOCSTRING
from services.manager.builds.edits.lines import indent
from services.manager.builds.job import Job
from services.manager.builds.strategies.locating.place import Place
from services.manager.builds.strategies.search.lead import Lead
from services.manager.builds.strategies.search.showing import shown
from services.manager.builds.strategies.writing import Writing
from shared.models.chat import estimate_tokens

# A longer place is edited in part, since copying it would take most of the time.
LONGEST_REWRITE = 25


async def rewriting(job: Job, lead: Lead, place: Place, *, is_brief: bool, patience: int = 1) -> Writing:
    """A reply may be `patience` times as long as it should need to be."""
    work, agent, tree, one = job.work, job.crew.agent_for("generate"), lead.tree, place.definition
    code = place.text(tree)
    is_whole_file = code.strip() == (tree.text(place.path) or "").strip()
    form = _form(place, is_whole_file, work.is_new)
    name = place.missing or (one and one.qualified)
    task = job.prompts.task("repair", form=form, path=place.path, name=name, is_fault=bool(lead.told))
    parts = [*await shown(job, lead, place, is_brief=is_brief), task]
    message = "Fix what fails." if lead.told else "Write the code."
    step = Writing(agent, job.prompts.system.generate, parts, message, place.path)
    step.is_brief = is_brief
    step.lines = None if is_whole_file else (place.start, place.end)
    step.is_sampled, step.tries = lead.visits[place] > 0, 1 if lead.failing or work.stub else 2
    if work.is_new:
        step.shown = {path: tree.text(path) or "" for path in work.sources(tree) if path != place.path}
    elif lead.told:
        step.max_tokens = max(await job.context(agent) // 16, estimate_tokens(code) * 2) * patience
    if form == "lines":
        step.opening = "<<<<<<< SEARCH"
    elif form == "definition" and one and one.docstring:
        _start_at_the_body(step, code.split("\n")[: one.body - one.start], one.docstring - one.start)
    return step


def _form(place: Place, is_whole_file: bool, is_new: bool) -> str:
    one = place.definition
    is_short = place.end - (one.body if one else place.start) < LONGEST_REWRITE
    if place.missing:
        return "missing"
    if is_whole_file and (is_short or is_new):
        return "file"
    return "definition" if is_short and one and (one.start, one.end) == (place.start, place.end) else "lines"


def _start_at_the_body(step: Writing, lines: list[str], docstring: int) -> None:
    """A model would copy a docstring, which may be longer than the code. One that a reply lacks is kept."""
    stand_in = f"\n{indent(lines[docstring])}{SHORT_DOCSTRING}"
    step.opening = "\n".join(lines[:docstring]) + stand_in
    step.tidy = lambda reply: reply.model_copy(update={"text": reply.text.replace(stand_in, "", 1)})
