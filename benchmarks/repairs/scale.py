"""Homecrew's own time on large repositories: python -m benchmarks.repairs.scale [FILES ...]

The model is scripted and answers at once. The time of the tests is that of the same runs in a repository of two files.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.repairs.coder import Coder
from benchmarks.repairs.tasks import git
from client.api import Api
from client.team import connected, run
from tests.scripted_ollama import ScriptedOllama
from tests.trees import put

WRONG, RIGHT = (f"def double(n):\n    return {result}\n" for result in ("n + 2", "2 * n"))
TEST = "from twice import double\n\n\ndef test_double():\n    assert double(21) == 42\n"
SETTINGS = '[tool.pytest.ini_options]\ntestpaths = ["tests"]\npythonpath = ["."]\n'


def make(folder: Path, count: int) -> None:
    code = "".join(f"def step_{n}(value):\n    return value * {n} + NUMBER\n\n\n" for n in range(40))
    put(
        folder,
        {f"part{n // 2500}/group{n // 50}/module{n}.py": f"NUMBER = {n}\n{code}" for n in range(count)},
    )
    put(folder, {"twice.py": WRONG, "tests/test_twice.py": TEST, "pyproject.toml": SETTINGS})
    for command in (
        ("init", "--quiet"),
        ("add", "--all"),
        ("-c", "gc.auto=0", "commit", "-qm", "Start"),
        ("gc", "-q"),
    ):
        git(folder, *command)


async def seconds(api: Api, folder: Path) -> float:
    started = time.monotonic()
    build = await api.post("/builds", {"repo": str(folder)})
    while build["status"] in ("queued", "running"):
        await asyncio.sleep(0.05)
        build = await api.get(f"/builds/{build['id']}")
    if build["status"] != "verified":
        sys.exit(f"The build ended {build['status']}: {build['summary']} {build.get('error', '')}")
    return time.monotonic() - started


async def main(counts: list[int]) -> None:
    with tempfile.TemporaryDirectory() as top:
        async with ScriptedOllama().running() as server:
            server.default = coder = Coder()
            coder.files = {"twice.py": (WRONG, RIGHT)}
            os.environ.update(OLLAMA_HOST=server.url, HOMECREW_JUDGE_MODEL="off", HOMECREW_CLASSIFIER="off")
            os.environ["HOMECREW_HOME"] = f"{top}/home"
            async with connected() as api:
                for count in (0, *counts):
                    make(folder := Path(top, str(count)), count)
                    times = [await seconds(api, folder) for _ in range(3)]
                    print(f"{count:,} more files: {statistics.median(times):.2f} s in all", flush=True)


if __name__ == "__main__":
    run(main([int(count) for count in sys.argv[1:]] or [5000, 50_000]))
