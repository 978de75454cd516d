"""Whether this machine has what builds need."""

import asyncio
import shutil

from fastapi import APIRouter, Depends

from services.manager.builds.environment.environment import Environments
from services.manager.builds.environment.toolchain import TOOLCHAINS
from services.manager.manager import Manager
from shared.errors import Unavailable
from shared.messages import Wire
from shared.web.app import operator_only


class Readiness(Wire):
    ok: bool
    detail: str


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["builds"], dependencies=[Depends(operator_only)])
    environments, one_at_a_time = Environments(manager.settings), asyncio.Lock()

    @routes.get("/toolchains")
    async def readiness() -> dict[str, Readiness]:
        """git, the sandbox and, where that works, each toolchain: tried by running something in it."""
        git = shutil.which("git")
        found = {"git": Readiness(ok=bool(git), detail=git or "It is not installed. Install git.")}
        async with one_at_a_time:
            try:
                found["sandbox"] = Readiness(ok=True, detail=(await environments.confinement.sandbox()).name)
            except Unavailable as error:
                return found | {"sandbox": Readiness(ok=False, detail=str(error))}
            for name, toolchain in TOOLCHAINS.items():
                missing = await environments.missing(toolchain)
                found[name] = Readiness(ok=not missing, detail=missing or "runs in the sandbox")
        return found

    return routes
