"""`homecrew fix` or a peer on reversed real fixes: python -m benchmarks.repairs"""

import argparse
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from benchmarks.repairs import own_attempt, peer_attempt
from benchmarks.repairs.coder import Coder
from benchmarks.repairs.grading import grade
from benchmarks.repairs.peers import PEERS
from benchmarks.repairs.results import HOMECREW, Attempt, Result, keep, read_results
from benchmarks.repairs.scripted_engine import scripted_engine
from benchmarks.repairs.served import loaded
from benchmarks.repairs.tasks import Task, read_tasks
from client.setup.ready import models_ready
from client.team import connected, run
from client.terminal import err
from shared.errors import HomecrewError, InvalidInput
from shared.models.engine import EngineAddress
from shared.personas import load_team
from shared.settings import load_settings
from tests.scripted_ollama import ScriptedOllama

type Contender = Callable[[Task, Path], Awaitable[Attempt]]


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("python -m benchmarks.repairs", description=__doc__)
    top.add_argument("tasks", type=Path, help="a file of JSON lines: repo, head, fix, files, failing")
    top.add_argument("clones", type=Path, help="a folder with a clone of each repository, named OWNER+NAME")
    top.add_argument(
        "results", type=Path, help="a folder for one model's results; a second run goes on from them"
    )
    top.add_argument(
        "--scripted", action="store_true", help="a coder that knows the answer, in place of the model"
    )
    top.add_argument("--seconds", type=float, default=240, help="the limit for one task")
    top.add_argument("--only", nargs="+", metavar="NAME", help="the tasks whose names hold one of these")
    top.add_argument("--contender", choices=(HOMECREW, *PEERS), default=HOMECREW)
    top.add_argument("--program", type=Path, help="a peer's program, in a virtual environment of its own")
    return top


@asynccontextmanager
async def homecrew(given: argparse.Namespace, coder: Coder) -> AsyncIterator[Contender]:
    async with AsyncExitStack() as stack:
        if given.scripted:
            server = await stack.enter_async_context(ScriptedOllama().running())
            server.default, server.models = coder, {"scripted:latest": {"context": 8192}}
            os.environ.update(OLLAMA_HOST=server.url, HOMECREW_JUDGE_MODEL="off", HOMECREW_CLASSIFIER="off")
        api = await stack.enter_async_context(connected(assume_yes=True))

        async def attempt(task: Task, folder: Path) -> Attempt:
            if not given.scripted and EngineAddress.read(api.settings):
                await loaded(api.settings)
            return await own_attempt.attempt(api, task, folder, given.seconds, given.results)

        yield attempt


@asynccontextmanager
async def peer(given: argparse.Namespace, coder: Coder) -> AsyncIterator[Contender]:
    if not (given.program and given.program.is_file()):
        raise InvalidInput(f"Name the program file of {given.contender} with --program.")
    settings = load_settings()

    async def attempt(task: Task, folder: Path) -> Attempt:
        model = scripted or await loaded(settings)
        return await peer_attempt.attempt(
            given.contender, given.program.resolve(), task, folder, model, given.seconds, given.results
        )

    async with (
        scripted_engine(coder)
        if given.scripted
        else models_ready(settings, load_team(settings), err, assume_yes=True)
    ) as scripted:
        yield attempt


async def graded(contender: Contender, task: Task, given: argparse.Namespace, coder: Coder) -> Result:
    folder = given.results / "repositories" / given.contender / task.name
    coder.files = task.make(given.clones, folder)
    done = await contender(task, folder)
    marks = await grade(task, given.clones, done.patch)
    return Result(
        **marks.model_dump(),
        task=task.name,
        status=done.status,
        seconds=done.seconds,
        patch=done.patch.decode(errors="replace"),
        build=done.build,
    )


def line(result: Result) -> str:
    marks = [mark for mark in ("passes", "exact", "changed_tests") if getattr(result, mark)]
    parts = [" ".join([result.task, result.status, *marks]), f"{result.seconds} s"]
    if used := result.build and result.build["usage"]:
        parts.append(f"{used['turns']} calls, {used['promptTokens']} + {used['replyTokens']} tokens")
    return ", ".join(parts)


async def main(given: argparse.Namespace) -> None:
    given.results, given.clones = given.results.resolve(), given.clones.resolve()
    given.results.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("HOMECREW_HOME", str(given.results / "home"))
    results, coder = read_results(given.results, given.contender), Coder()
    tasks = [
        task for task in read_tasks(given.tasks) if any(part in task.name for part in given.only or [""])
    ]
    if tasks := [task for task in tasks if task.name not in {result.task for result in results}]:
        async with (homecrew if given.contender == HOMECREW else peer)(given, coder) as contender:
            for task in tasks:
                results.append(result := await graded(contender, task, given, coder))
                keep(given.results, given.contender, result)
                print(line(result), flush=True)
    passing = [result for result in results if result.passes]
    print(f"{len(passing)} of {len(results)} pass, {sum(one.exact for one in passing)} with the true diff")


if __name__ == "__main__":
    try:
        run(main(parser().parse_args()))
    except HomecrewError as error:
        sys.exit(str(error))
