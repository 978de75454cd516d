"""Ordering builds, and looking after them."""

from fastapi import APIRouter, Depends

from services.manager.builds.service import Builds
from shared.builds import Build, Order, Preview
from shared.web.app import operator_only


def router(builds: Builds) -> APIRouter:
    routes = APIRouter(prefix="/builds", tags=["builds"], dependencies=[Depends(operator_only)])

    @routes.post("", status_code=202, response_model_exclude_none=True)
    async def start(order: Order) -> Build:
        """Build or change a project. Its progress comes as `build` events in the thread with its id."""
        return await builds.start(order)

    @routes.get("", response_model_exclude_none=True)
    async def latest(project: str | None = None) -> list[Build]:
        """The latest hundred builds, newest first."""
        return [state.build for state in await builds.store.latest(project)]

    @routes.post("/preview", response_model_exclude_none=True)
    async def preview(order: Order) -> Preview:
        """The first prompt that this order would send. Nothing is sent."""
        return await builds.preview(order)

    @routes.get("/{build_id}", response_model_exclude_none=True)
    async def get(build_id: str) -> Build:
        return (await builds.store.get(build_id)).build

    @routes.post("/{build_id}/cancel", response_model_exclude_none=True)
    async def cancel(build_id: str) -> Build:
        """Stop the build, and keep its best version so far."""
        return await builds.cancel(build_id)

    @routes.post("/{build_id}/resume", status_code=202, response_model_exclude_none=True)
    async def resume(build_id: str) -> Build:
        """Go on from where the build stopped. No finished step is asked for again."""
        return await builds.resume(build_id)

    return routes
