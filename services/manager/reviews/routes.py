"""Ordering a review."""

from fastapi import APIRouter, Depends, Request, Response

from services.manager.builds.routes import Local
from services.manager.reviews.service import Reviews
from services.manager.routes.streams import answer
from shared.reviews import Review, ReviewOrder
from shared.web.app import operator_only


def router(reviews: Reviews) -> APIRouter:
    routes = APIRouter(tags=["builds"], dependencies=[Depends(operator_only)])

    @routes.post("/reviews", response_model=Review)
    async def review(order: ReviewOrder, request: Request, is_local: Local, stream: bool = False) -> Response:
        """Review a change in a repository. With `stream`, a `step` event tells of each step. Leaving stops it."""
        return await answer(
            request, lambda watch: reviews.run(order, watch, is_local=is_local), stream=stream
        )

    return routes
