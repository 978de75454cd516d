"""The Navigator turns the request for a new project into files and acceptance checks."""

import json
from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, Field

from services.manager.builds import edits
from services.manager.builds.crew import NAVIGATOR, SAMPLING_TEMPERATURE, Unusable
from services.manager.builds.edits.paths import resolve
from services.manager.builds.job import Job
from shared.builds import Question
from shared.models.chat import Prompt
from shared.text import one_line

MOST_CHECKS = 5
MOST_CHOICES = 4
# A small model finds a question in any request. One that is longer than this is taken to say what it wants.
MOST_WORDS_IN_DOUBT = 12


class PlannedFile(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    path: str
    purpose: str = ""


class Plan(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    # The limits steer a model that follows the schema, and refuse nothing from one that does not.
    files: list[PlannedFile] = Field([], json_schema_extra={"minItems": 1, "maxItems": 20})
    checks: list[str] = Field([], json_schema_extra={"maxItems": MOST_CHECKS})


class TentativePlan(Plan):
    clear: bool = True
    question: str = ""
    choices: list[str] = Field([], json_schema_extra={"maxItems": MOST_CHOICES})

    def doubt(self) -> Question | None:
        choices = list(dict.fromkeys(one_line(one).strip()[:200] for one in self.choices if one.strip()))
        if self.clear or not self.question.strip() or len(choices) < 2:
            return None
        return Question(
            kind="clarification",
            text=one_line(self.question)[:300],
            choices=choices[:MOST_CHOICES],
            free_text=True,
            default=choices[0],
        )


async def ask_for[Shape: BaseModel](
    shape: type[Shape], job: Job, agent: str, message: str, prompt: Prompt
) -> Shape:
    """Ask for JSON, and once more if it is not what was asked for."""
    prompt.json_schema = shape.model_json_schema(mode="serialization")
    for attempt in range(2):
        text = (await job.crew.ask(agent, job.key(f"{agent}/{attempt}", job.best.tree), message, prompt)).text
        try:
            return shape.model_validate(json.JSONDecoder().raw_decode(text, text.index("{"))[0])
        except ValueError, RecursionError:
            prompt.temperature = SAMPLING_TEMPERATURE
    raise Unusable(f"{agent} twice gave something other than the JSON that it was asked for.")


async def _ask_navigator[Shape: Plan](shape: type[Shape], job: Job, *more: str) -> Shape:
    tests = {path: job.work.base.text(path) or "" for path in job.work.given_tests}
    task, tokens = (
        job.prompts.task("plan", language=job.work.toolchain.title),
        await job.context(NAVIGATOR) // 8,
    )
    prompt = await job.prompt(NAVIGATOR, job.prompts.system.plan, task, *more, files=tests, max_tokens=tokens)
    return await ask_for(shape, job, NAVIGATOR, "Plan the project.", prompt)


async def _proposal(job: Job) -> Plan:
    """What the user answers, or what is assumed for them, becomes part of the request for every later step."""
    work = job.work
    if work.given_tests or work.named_files or len(work.request.split()) > MOST_WORDS_IN_DOUBT:
        return await _ask_navigator(Plan, job)
    tentative = await _ask_navigator(TentativePlan, job, job.prompts.task("ambiguity"))
    if not (question := tentative.doubt()):
        return tentative
    answer = await job.questions.ask(question)
    request = f"{work.request}\n\n{question.text} {answer}"
    job.work = replace(work, order=work.order.model_copy(update={"request": request}))
    if answer == question.default:
        return tentative
    job.place = "plan again"
    return await _ask_navigator(Plan, job)


async def plan(job: Job) -> list[PlannedFile]:
    """Where the Navigator is not needed or fails, the request's own file names serve."""
    work, toolchain, proposed = job.work, job.work.toolchain, Plan()
    if work.only_file:
        return [PlannedFile(path=work.only_file)]
    if not work.order.phase:
        async with job.helping("a plan"):
            proposed = await _proposal(job)
    named = list(filter(toolchain.is_source, work.wanted_files))
    known, purposes = work.base.with_files(dict.fromkeys(named, b"")), {}
    for file in proposed.files:
        with suppress(edits.Refused):
            purposes[resolve(file.path, known)] = file.purpose[:200]
    paths = [path for path in purposes if toolchain.is_source(path) and not work.why_untouchable(path)]
    paths = (
        [*named, *(path for path in paths if path == toolchain.entry)] if len(named) > 1 else paths + named
    )
    if not (any(path.endswith(".html") for path in paths) if toolchain.is_page else paths):
        paths.append(toolchain.entry)
    # A file is written with the earlier ones in view: a page first, a style or an entry point last.
    last = (toolchain.entry, ".css")
    paths = sorted(dict.fromkeys(paths), key=lambda path: (not path.endswith(".html"), path.endswith(last)))
    job.examiner.expected += [path for path in paths if path == toolchain.entry and path not in named]
    job.acceptance = [check[:200] for check in proposed.checks[:MOST_CHECKS]]
    await job.journal.once(f"Plan: {', '.join(paths)}", "\n".join(proposed.checks))
    return [PlannedFile(path=path, purpose=purposes.get(path, "")) for path in paths]
