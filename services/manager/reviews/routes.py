"""Ordering a review."""

from functools import cache
from typing import TYPE_CHECKING

from fastapi import APIRouter, Depends, Request, Response

from services.manager.builds.routes import Local
from services.manager.builds.service import Builds
from services.manager.manager import Manager
from services.manager.routes.streams import answer
from shared.reviews import Review, ReviewOrder
from shared.web.app import operator_only

if TYPE_CHECKING:
    from services.manager.reviews.service import Reviews


def router(manager: Manager, builds: Builds) -> APIRouter:
    routes = APIRouter(tags=["builds"], dependencies=[Depends(operator_only)])

    @cache
    def reviews() -> Reviews:
        from services.manager.reviews.service import Reviews  # Not at start-up, which it would slow.

        return Reviews(manager, builds)

    @routes.post("/reviews", response_model=Review)
    async def review(order: ReviewOrder, request: Request, is_local: Local, stream: bool = False) -> Response:
        """Review a change in a repository. With `stream`, a `step` event tells of each step. Leaving stops it."""
        return await answer(
            request, lambda watch: reviews().run(order, watch, is_local=is_local), stream=stream
        )

    return routes
