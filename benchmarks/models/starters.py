"""Right answers a minute for candidate starters, in one call each, on the tuning half of HumanEval."""

import asyncio
import json
import re
import statistics
import time
from pathlib import Path
from typing import Any

import httpx

from benchmarks.builds.grading import grade
from benchmarks.builds.single import FUNCTION, function_in
from benchmarks.builds.tasks import SOLUTION, Task, functions
from benchmarks.conversations.contest import parser_for
from benchmarks.conversations.rig import Rig, posted
from benchmarks.models.faults import FAULTS, repair_request
from services.manager.builds.environment.toolchain import TOOLCHAINS
from shared.http import bearer, local_client


def body_for(task: Task, request: str, *, think: bool) -> dict[str, Any]:
    """Without thinking, the answer is started for the model, so that it writes only the function's body."""
    assert task.function
    turns = [("system", f"{FUNCTION} Leave out the docstring."), ("user", request)]
    body = {
        "temperature": 0,
        "max_tokens": 900,
        "chat_template_kwargs": {"enable_thinking": think, "thinking": think},
    }
    if not think:
        [header] = re.findall(rf"(?ms)^def {task.function.entry_point}\(.*?:$", task.function.prompt)
        turns.append(("assistant", f"```python\n{header}"))
        body |= {
            "max_tokens": 400,
            "stop": ["\n```"],
            "continue_final_message": True,
            "add_generation_prompt": False,
        }
    return body | {"messages": [{"role": role, "content": content} for role, content in turns]}


async def attempt(
    rig: Rig, http: httpx.AsyncClient, url: str, task: Task, body: dict[str, Any]
) -> dict[str, Any]:
    assert task.function
    started = time.perf_counter()
    answer = await posted(http, f"{url}/chat/completions", body)
    seconds = round(time.perf_counter() - started, 1)
    text = answer["choices"][0]["message"]["content"]
    sources = {SOLUTION: function_in(text, task.function)}
    tested = await grade(sources, task.tests, TOOLCHAINS["python"])
    return {"ok": tested.ok, "seconds": seconds, "timings": answer["timings"], "text": text}


def row(name: str, results: list[Any]) -> str:
    """Seconds are tokens at the median speed, since a moment of other work slows a model many times over."""
    timings = [one["timings"] for one in results]
    reads, writes = (
        statistics.median(one[f"{part}_per_second"] for one in timings) for part in ("prompt", "predicted")
    )
    seconds = sum(one["prompt_n"] / reads + one["predicted_n"] / writes for one in timings)
    kinds = [
        [one["ok"] for one in results if one["task"].endswith("repair") == kind] for kind in (False, True)
    ]
    right = " | ".join(f"{sum(kind)} of {len(kind)}" for kind in kinds)
    rate = 60 * sum(map(sum, kinds)) / seconds
    return f"| {name} | {right} | {reads:.0f} | {writes:.0f} | {seconds:.0f} | {rate:.1f} |"


async def main() -> None:
    parser = parser_for(__doc__, ["functions", "repairs"])
    parser.add_argument("data", type=Path, help="the folder that holds humaneval.jsonl")
    parser.add_argument("--think", action="store_true")
    options = parser.parse_args()
    tasks = [task for task in functions(options.data) if task.group == "tuning"]
    jobs = [(task.name, task, task.request) for task in tasks if "functions" in options.only]
    if "repairs" in options.only:
        jobs += [(f"{task.name}-repair", task, repair_request(task)) for task in tasks if task.name in FAULTS]
    rig = Rig(options.folder, "starters", HOMECREW_MODEL=options.model, HOMECREW_ENGINE="builtin")
    kept = options.folder / "starters" / f"{rig.model.partition('/')[2]}{'-think' * options.think}.jsonl"
    kept.parent.mkdir(exist_ok=True)
    kept.touch()
    done = {json.loads(line)["task"] for line in kept.read_text().splitlines()}
    async with rig.models(), local_client() as http:
        url, key = await rig.loaded_in_engine(http)
        http.headers.update(bearer(key))
        for name, task, request in jobs if options.rounds else []:
            if name not in done:
                result = await attempt(rig, http, url, task, body_for(task, request, think=options.think))
                with kept.open("a") as file:
                    print(json.dumps({"task": name, **result}), file=file)
                print(name, "right" if result["ok"] else "wrong", f"{result['seconds']} s", flush=True)
    print(
        "\n| model | functions | repairs | reads | writes | seconds | right a minute |\n" + "|---" * 7 + "|"
    )
    for path in sorted(kept.parent.glob("*.jsonl")):
        if results := list(map(json.loads, path.read_text().splitlines())):
            print(row(path.stem, results))


if __name__ == "__main__":
    asyncio.run(main())
