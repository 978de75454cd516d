"""`homecrew fix` on reversed real fixes, through the real services: python -m benchmarks.repairs"""

import argparse
import asyncio
import json
import os
import sys
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from benchmarks.repairs.coder import Coder
from benchmarks.repairs.tasks import Task, read_tasks
from client.api import Api
from client.building import patch_of
from client.team import connected, run
from shared.builds import Build
from shared.errors import HomecrewError
from tests.scripted_ollama import ScriptedOllama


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
    return top


async def attempt(api: Api, task: Task, given: argparse.Namespace, coder: Coder) -> dict[str, Any]:
    folder = given.results.resolve() / "repositories" / task.name
    coder.files = task.make(given.clones.resolve(), folder)
    started, order = time.monotonic(), {"repo": str(folder), "check": task.check, "maxSeconds": given.seconds}
    build = Build.model_validate(await api.post("/builds", order))
    while not build.is_over:
        await asyncio.sleep(0.2 if given.scripted else 2)
        build = Build.model_validate(await api.get(f"/builds/{build.id}"))
    seconds = round(time.monotonic() - started, 1)
    if build.changed:
        await api.post(f"/builds/{build.id}/apply")
    is_exact = all((folder / path).read_text() == right for path, (_, right) in coder.files.items())
    return {
        "task": task.name,
        "status": build.status,
        "exact": is_exact and set(build.changed) == set(task.files),
        "seconds": seconds,
        "patch": (await patch_of(api, f"/builds/{build.id}")).decode(errors="replace"),
        "build": build.model_dump(mode="json", exclude={"checks"}),
    }


async def main(given: argparse.Namespace) -> None:
    given.results.mkdir(parents=True, exist_ok=True)
    kept = given.results / "results.jsonl"
    results = [json.loads(line) for line in kept.read_text().splitlines()] if kept.exists() else []
    tasks = [
        task for task in read_tasks(given.tasks) if any(part in task.name for part in given.only or [""])
    ]
    os.environ.setdefault("HOMECREW_HOME", str(given.results.resolve() / "home"))
    coder = Coder()
    async with AsyncExitStack() as stack:
        if given.scripted:
            server = await stack.enter_async_context(ScriptedOllama().running())
            server.default, server.models = coder, {"scripted:latest": {"context": 8192}}
            os.environ.update(OLLAMA_HOST=server.url, HOMECREW_JUDGE_MODEL="off", HOMECREW_CLASSIFIER="off")
        api = await stack.enter_async_context(connected(assume_yes=True))
        for task in (task for task in tasks if task.name not in {result["task"] for result in results}):
            results.append(result := await attempt(api, task, given, coder))
            with kept.open("a") as file:
                file.write(json.dumps(result) + "\n")
            used = result["build"]["usage"]
            tokens = f"{used['turns']} calls, {used['promptTokens']} + {used['replyTokens']} tokens"
            print(
                task.name,
                result["status"],
                "exact" * result["exact"],
                f"{result['seconds']} s,",
                tokens,
                flush=True,
            )
    verified = [result for result in results if result["status"] == "verified"]
    print(
        f"{len(verified)} of {len(results)} verified, {sum(one['exact'] for one in verified)} with the true diff"
    )


if __name__ == "__main__":
    try:
        run(main(parser().parse_args()))
    except HomecrewError as error:
        sys.exit(str(error))
