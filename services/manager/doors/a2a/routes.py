"""The card, and the JSON-RPC endpoint that it names."""

import asyncio
import os
from importlib import import_module
from typing import TYPE_CHECKING

from async_lru import alru_cache
from fastapi import APIRouter, Depends, Request, Response

from services.manager.builds.service import Builds
from services.manager.manager import Manager
from shared.web.app import operator_only

if TYPE_CHECKING:
    from services.manager.doors.a2a.door import Door


def router(manager: Manager, builds: Builds) -> APIRouter:
    routes = APIRouter(tags=["other tools"], dependencies=[Depends(operator_only)])

    @alru_cache
    async def door() -> Door:
        os.environ.setdefault("OTEL_INSTRUMENTATION_A2A_SDK_ENABLED", "false")  # Its deprecated tracing.
        # The SDK is large, so it loads on the first call, and the manager answers in the meantime.
        module = await asyncio.to_thread(import_module, "services.manager.doors.a2a.door")
        opened: Door = module.Door(manager, builds)
        return opened

    @routes.get("/.well-known/agent-card.json")
    async def card(request: Request) -> Response:
        """The team's A2A card."""
        return (await door()).card(request)

    @routes.post("/a2a")
    async def call(request: Request) -> Response:
        """A2A over JSON-RPC: 1.0 with `A2A-Version: 1.0` as a header or in the query, and otherwise 0.3."""
        return await (await door()).call(request)

    return routes
