"""Running the contestants on the tasks that have no result yet."""

import os
import time
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.builds import aider, homecrew, single
from benchmarks.builds.grading import grade
from benchmarks.builds.results import Contestant, Result, append, read_results
from benchmarks.builds.tasks import AIDER_TASKS, Task
from client.api import Api
from client.team import connected
from services.manager.builds.environment.environment import Environments
from services.manager.builds.environment.toolchain import TOOLCHAINS
from shared.errors import Conflict, Unavailable
from shared.http import local_client
from shared.models.chat import Prompt, Turn
from shared.models.ollama import Ollama
from shared.settings import load_settings

Run = tuple[Contestant, Task]
_WARM_UP = Prompt(turns=[Turn(role="user", content="Hi")], max_tokens=1)


def pending(
    folder: Path, contestants: list[Contestant], tasks: list[Task], model: str, context: int
) -> list[Run]:
    results = read_results(folder)
    if any((result.model, result.context) != (model, context) for result in results):
        raise Conflict(f"{folder} holds results for another model or context. Choose another folder.")
    done = {(result.contestant, result.task) for result in results}
    for_aider = [task for task in tasks if task.group == "report"][:AIDER_TASKS]
    runs = [(who, task) for who in contestants for task in (for_aider if who == "aider" else tasks)]
    return [(who, task) for who, task in runs if (who, task.name) not in done]


async def compete(
    runs: list[Run], folder: Path, model: str, context: int, aider_program: Path, build_seconds: float | None
) -> None:
    # A team that is started here reads its settings from the environment.
    os.environ.update(HOMECREW_MODEL=model, HOMECREW_CONTEXT=str(context))
    os.environ.setdefault("HOMECREW_HOME", str(folder / "home"))
    settings = load_settings()
    for lang in {task.lang for _, task in runs}:
        if missing := await Environments(settings).missing(TOOLCHAINS[lang]):
            raise Unavailable(missing)
    folder.mkdir(parents=True, exist_ok=True)
    async with local_client() as http, AsyncExitStack() as stack:
        ollama, api = Ollama(settings.ollama_url, http, settings), None
        facts = await ollama.facts(model)
        for who, task in runs:
            toolchain = TOOLCHAINS[task.lang]
            if who == "homecrew":
                api = api or await _same_model(await stack.enter_async_context(connected()), model)
            await ollama.chat(model, _WARM_UP)  # Loading the model counts against nobody.
            started = time.monotonic()
            if api and who == "homecrew":
                attempt = await homecrew.attempt(task, api, toolchain, build_seconds)
            elif who == "aider":
                attempt = await aider.attempt(task, aider_program, ollama.url, facts, toolchain)
            else:
                attempt = await single.attempt(task, ollama, model)
            seconds = round(time.monotonic() - started, 1)
            tested = await grade(attempt.sources, task.tests, toolchain)
            result = Result(
                contestant=who,
                task=task.name,
                group=task.group,
                model=model,
                context=context,
                seconds=seconds,
                solved=tested.ok,
                output=tested.output,
                **attempt.model_dump(),
            )
            append(folder, result)
            print(
                who, task.name, "right" if tested.ok else "wrong", attempt.status, f"{seconds} s", flush=True
            )


async def _same_model(api: Api, model: str) -> Api:
    """A team that was running already has settings of its own."""
    agents = (await api.status())["agents"].values()
    used = {(agent.get("model") or "no model").removesuffix(":latest") for agent in agents}
    if used != {model.removesuffix(":latest")}:
        raise Conflict(f"The running team uses {', '.join(used)}. Stop it, or start it on {model}.")
    return api
