"""Homecrew's own time on large repositories: python -m benchmarks.repairs.scale [FILES ...]

The model is scripted and answers at once. The team runs in this process, so that the sandbox can be timed.
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from benchmarks.repairs.coder import Coder
from benchmarks.repairs.tasks import git
from services.manager.builds.environment.sandbox import confinement
from tests.building import RIGHT, USER_TEST, WRONG, Builder
from tests.crew import Crew
from tests.scripted_ollama import ScriptedOllama
from tests.trees import put

SETTINGS = '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'


def make(folder: Path, count: int) -> None:
    code = "".join(f"def step_{n}(value):\n    return value * {n} + NUMBER\n\n\n" for n in range(40))
    put(
        folder,
        {f"part{n // 2500}/group{n // 50}/module{n}.py": f"NUMBER = {n}\n{code}" for n in range(count)},
    )
    put(folder, {"twice.py": WRONG, "tests/test_twice.py": USER_TEST, "pyproject.toml": SETTINGS})
    for command in (
        ("init", "-q"),
        ("add", "--all"),
        ("-c", "gc.auto=0", "commit", "-qm", "Start"),
        ("gc", "-q"),
    ):
        git(folder, *command)


async def seconds(team: Builder, folder: Path) -> tuple[float, float]:
    """In all, and outside the sandbox."""
    inside, supervise = [], confinement.supervise

    async def timed(*given: Any) -> Any:
        inside.append((outcome := await supervise(*given)).seconds)
        return outcome

    started = time.monotonic()
    with patch.object(confinement, "supervise", timed):
        build = await team.work_on(folder)
    if build["status"] != "verified":
        sys.exit(f"The build ended {build['status']}: {build['summary']} {build.get('error', '')}")
    return (taken := time.monotonic() - started), taken - sum(inside)


async def main(counts: list[int]) -> None:
    with tempfile.TemporaryDirectory() as top:
        async with ScriptedOllama().running() as server, (crew := Crew(Path(top, "home"), server)).http:
            team = Builder(await crew.start())
            server.default = coder = Coder()
            coder.files = {"twice.py": (WRONG, RIGHT)}
            for count in (0, *counts):
                make(folder := Path(top, str(count)), count)
                times = [await seconds(team, folder) for _ in range(3)]
                whole, own = map(statistics.median, zip(*times, strict=True))
                print(
                    f"{count:,} more files: {whole:.1f} s, of which {own:.1f} s are Homecrew's own",
                    flush=True,
                )
            await crew.stop()


if __name__ == "__main__":
    asyncio.run(main([int(count) for count in sys.argv[1:]] or [5000, 50_000]))
