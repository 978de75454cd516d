"""Whether this machine has what builds need."""

import asyncio
import shutil

from fastapi import APIRouter, Depends

from services.manager.builds.sandbox.confinement import Confinement
from services.manager.builds.toolchains.choice import toolchains
from services.manager.manager import Manager
from shared.errors import Unavailable
from shared.messages import Wire
from shared.web.app import operator_only


class Readiness(Wire):
    ok: bool
    detail: str


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["builds"], dependencies=[Depends(operator_only)])
    languages, one_at_a_time = toolchains(manager.settings), asyncio.Lock()

    @routes.get("/toolchains")
    async def readiness() -> dict[str, Readiness]:
        """git, the sandbox and, where that works, each language: tried by running something in it."""
        git = shutil.which("git")
        found = {"git": Readiness(ok=bool(git), detail=git or "It is not installed. Install git.")}
        async with one_at_a_time:
            try:
                found["sandbox"] = Readiness(ok=True, detail=(await Confinement().sandbox()).name)
            except Unavailable as error:
                return found | {"sandbox": Readiness(ok=False, detail=str(error))}
            for name, toolchain in languages.items():
                missing = await toolchain.missing()
                found[name] = Readiness(ok=not missing, detail=missing or "runs in the sandbox")
        return found

    return routes
