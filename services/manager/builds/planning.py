"""The Navigator turns the request into files and acceptance checks."""

import json
from typing import TypeVar

from pydantic import BaseModel

from services.manager.builds.assignment import ENTRY_POINTS
from services.manager.builds.crew import LIVELY, NAVIGATOR
from services.manager.builds.job import MOST_CHECKS, MOST_FILES, Job, Plan, PlannedFile
from services.manager.builds.replies import clean_path
from services.manager.builds.workspace import is_plain_path
from shared.errors import Failed
from shared.models.chat import Prompt

PLAN_TOKENS = 500
Shape = TypeVar("Shape", bound=BaseModel)


async def ask_for[Shape: BaseModel](
    shape: type[Shape], job: Job, agent: str, message: str, prompt: Prompt
) -> Shape:
    """Ask for JSON, and once more if it is not what was asked for."""
    prompt.json_schema = shape.model_json_schema(mode="serialization")
    for attempt in range(2):
        text = (
            await job.crew.ask(agent, job.key(f"{agent}/{attempt}", job.best.files), message, prompt)
        ).text
        try:
            return shape.model_validate(json.JSONDecoder().raw_decode(text, text.index("{"))[0])
        except ValueError, RecursionError:
            prompt.temperature = LIVELY
    raise Failed(f"{agent} twice gave something other than the JSON that it was asked for.")


async def plan(job: Job) -> Plan:
    """Where the Navigator is not needed or fails, the request's own file names serve."""
    work, proposed = job.work, Plan()
    existing = work.sources(work.base)
    if not (work.only_file or work.order.phase):
        async with job.helping("a plan"):
            task = job.prompts.task("plan", language=work.toolchain.name, exists=bool(existing))
            shown = existing | work.user_test_texts
            prompt = await job.prompt(NAVIGATOR, job.prompts.system.plan, task, PLAN_TOKENS, files=shown)
            proposed = await ask_for(Plan, job, NAVIGATOR, "Plan the project.", prompt)
    known = [*existing, *work.named_files]
    purposes = {clean_path(file.path, known): file.purpose[:200] for file in proposed.files}
    paths = [path for path in purposes if is_plain_path(path) and work.toolchain.is_source(path)][:MOST_FILES]
    entry = ENTRY_POINTS[work.toolchain.name]
    if work.only_file:
        paths = [work.only_file]
    elif len(work.named_files) > 1 and not existing:
        paths = [*work.named_files, *(path for path in paths if path == entry)]
    else:
        paths += [path for path in work.named_files if path not in existing]
    has_start = any(path.endswith(".html") for path in paths) if work.toolchain.name == "web" else paths
    if not (existing or has_start):
        paths.append(entry)
    # A file is written with the earlier ones in view: a page first, a style or an entry point last.
    last = (entry, ".css")
    paths = sorted(dict.fromkeys(paths), key=lambda path: (not path.endswith(".html"), path.endswith(last)))
    files = [PlannedFile(path=path, purpose=purposes.get(path, "")) for path in paths]
    if not work.only_file and files:
        await job.journal.once(f"Plan: {', '.join(paths)}", "\n".join(proposed.checks))
    return Plan(files=files, checks=[check[:200] for check in proposed.checks[:MOST_CHECKS]])
