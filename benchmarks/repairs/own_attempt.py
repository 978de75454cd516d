"""Homecrew at one task, through the real services."""

import asyncio
import shutil
import time
from pathlib import Path

from benchmarks.repairs.results import HOMECREW, Attempt
from benchmarks.repairs.tasks import Task
from client.api import Api
from client.building import patch_of
from shared.builds import Build


async def attempt(api: Api, task: Task, folder: Path, seconds: float, results: Path) -> Attempt:
    """`folder` holds the task as `Task.make` left it."""
    started, order = time.monotonic(), {"repo": str(folder), "check": task.check, "maxSeconds": seconds}
    build = Build.model_validate(await api.post("/builds", order))
    while not build.is_over:
        # Asking often would take processor time from the model.
        await asyncio.sleep(0.2 if time.monotonic() - started < 5 else 1)
        build = Build.model_validate(await api.get(f"/builds/{build.id}"))
    taken = round(time.monotonic() - started, 1)
    if build.changed:
        await api.post(f"/builds/{build.id}/apply")
    (logs := results / "logs" / HOMECREW).mkdir(parents=True, exist_ok=True)
    if build.transcript and Path(build.transcript).is_file():
        shutil.copy(build.transcript, logs / f"{task.name}.log")
    patch = await patch_of(api, f"/builds/{build.id}")
    return Attempt(build.status, taken, patch, build.model_dump(mode="json", exclude={"checks"}))
