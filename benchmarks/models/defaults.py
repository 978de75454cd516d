"""HumanEval report tasks solved a minute through builds, by this Homecrew and by an earlier one."""

import asyncio
import json
import sys
import time
from pathlib import Path
from typing import Any

import httpx

from benchmarks.builds.grading import grade, sources_in
from benchmarks.builds.tasks import Task, functions
from benchmarks.conversations.contest import parser_for
from benchmarks.conversations.rig import Rig, posted
from services.manager.builds.environment.toolchain import TOOLCHAINS
from shared.http import local_client

CONTESTANTS = ("now", "before")
OVER = ("verified", "unverified", "failed")


async def build(rig: Rig, http: httpx.AsyncClient, task: Task, limit: float) -> dict[str, Any]:
    """Through the public API alone, which both versions have."""
    builds, started = f"{rig.team.manager.address}/builds", time.perf_counter()
    order = {"request": task.request, "project": task.name, "lang": task.lang, "maxSeconds": limit}
    state = await posted(http, builds, order)
    while state.get("status") not in OVER:
        if state.get("status") in ("cancelled", "interrupted"):
            raise SystemExit(f"The build of {task.name} was {state['status']}. Run this again.")
        await asyncio.sleep(0.5)
        state = (await http.get(f"{builds}/{state['id']}")).json()
    seconds, python = round(time.perf_counter() - started, 1), TOOLCHAINS["python"]
    tested = await grade(sources_in(Path(state["path"]), python), task.tests, python)
    return {"task": task.name, "solved": tested.ok, "status": state["status"], "seconds": seconds}


def kept_in(path: Path) -> list[Any]:
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


async def main() -> None:
    parser = parser_for(__doc__, CONTESTANTS)
    parser.set_defaults(model="")
    parser.add_argument("data", type=Path, help="the folder that holds humaneval.jsonl")
    parser.add_argument("--before", type=Path, help="the earlier version's `homecrew` program")
    parser.add_argument("--before-model", default="", help="as --model; with neither, each takes its starter")
    parser.add_argument("--tasks", type=int, default=20, help="only the first so many")
    parser.add_argument("--build-seconds", type=float, default=180)
    options = parser.parse_args()
    if "before" in options.only and not options.before:
        parser.error("name the earlier version with --before, or give --only now")
    tasks = [task for task in functions(options.data) if task.group == "report"][: options.tasks]
    setups = {
        "now": (Path(sys.executable).with_name("homecrew"), options.model),
        "before": (options.before and options.before.absolute(), options.before_model),
    }
    for name in options.only:
        (program, model), kept = setups[name], options.folder / name / "builds.jsonl"
        unset = dict.fromkeys(("HOMECREW_ENGINE", "HOMECREW_CONTEXT", "HOMECREW_JUDGE_MODEL"), "")
        rig = Rig(kept.parent, name, program=program, HOMECREW_MODEL=model, **unset)
        setting_up = await asyncio.create_subprocess_exec(
            program, "models", "setup", "--yes", env=rig.environ
        )
        if await setting_up.wait():
            raise SystemExit(f"{name} could not set itself up, as it says above.")
        done = {result["task"] for result in kept_in(kept)}
        if not (left := [task for task in tasks if task.name not in done and options.rounds]):
            continue
        async with local_client() as http, rig.homecrew(http) as manager:
            runs = (await http.get(f"{manager}/status")).json()["manager"]["model"]
            hello = {"from": "user", "to": "manager", "performative": "query", "content": "Say hello."}
            # Loading the model is no part of anyone's time.
            await posted(http, f"{manager}/message?summary=false", hello | {"sampling": {"maxTokens": 1}})
            for task in left:
                line = json.dumps(await build(rig, http, task, options.build_seconds) | {"model": runs})
                with kept.open("a") as file:
                    print(line, file=file)
                print(name, line, flush=True)
    print("\n| version | model | solved | seconds | solved a minute |\n" + "|---" * 5 + "|")
    for name in CONTESTANTS:
        kept = kept_in(options.folder / name / "builds.jsonl")
        if results := [one for one in kept if one["task"] in {task.name for task in tasks}]:
            solved, seconds = (sum(one[figure] for one in results) for figure in ("solved", "seconds"))
            models = ", ".join({one["model"] for one in results})
            print(
                f"| {name} | {models} | {solved} of {len(results)} | {seconds:.0f} | {60 * solved / seconds:.2f} |"
            )


if __name__ == "__main__":
    asyncio.run(main())
