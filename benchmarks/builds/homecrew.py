"""Homecrew, through its HTTP API, with nothing but the request."""

import asyncio
from pathlib import Path

from benchmarks.builds.grading import sources_in
from benchmarks.builds.results import Attempt
from benchmarks.builds.tasks import Task
from client.api import Api
from services.manager.builds.environment.toolchain import Toolchain
from shared.builds import Build
from shared.errors import Unavailable
from shared.messages import new_id

POLL_SECONDS = 1


async def attempt(task: Task, api: Api, toolchain: Toolchain, seconds: float | None) -> Attempt:
    # A new project each time, since a request on an old one would change it.
    order = {"request": task.request, "project": f"{task.name}-{new_id()[-8:]}", "lang": task.lang}
    build = Build.model_validate(await api.post("/builds", order | {"maxSeconds": seconds}))
    try:
        while not build.is_over:
            await asyncio.sleep(POLL_SECONDS)
            build = Build.model_validate(await api.get(f"/builds/{build.id}"))
    except asyncio.CancelledError:
        await api.post(f"/builds/{build.id}/cancel")
        raise
    if build.status in ("cancelled", "interrupted"):
        raise Unavailable(f"The build of {task.name} was {build.status}. Run the benchmark again.")
    note = build.model_dump_json(include={"project", "rests_on", "summary", "error", "usage"})
    return Attempt(sources=sources_in(Path(build.path), toolchain), status=build.status, note=note)
