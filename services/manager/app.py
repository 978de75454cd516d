"""The manager's app, and what it takes to run it."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from services.manager.builds import routes as build_routes
from services.manager.builds.service import Builds
from services.manager.dashboard.routes import serve_dashboard
from services.manager.manager import Manager, open_manager
from services.manager.routes import (
    discussions,
    events,
    messages,
    metrics,
    moderation,
    record,
    team,
    threads,
    toolchains,
)
from shared.personas import Persona, Team
from shared.settings import Settings
from shared.web.app import new_app
from shared.web.server import serving


@asynccontextmanager
async def running(
    settings: Settings, crew: Team, me: Persona, listener: socket.socket
) -> AsyncIterator[None]:
    async with (
        open_manager(settings, crew) as manager,
        Builds.open(settings, manager.record, manager.switchboard) as builds,
        serving(create_app(manager, builds), listener),
    ):
        # Agents may have worked alone while the manager was away.
        collecting = [asyncio.create_task(manager.roster.sync(agent)) for agent in crew.agents]
        try:
            yield
        finally:
            for task in collecting:
                task.cancel()
            await asyncio.wait(collecting)


def create_app(manager: Manager, builds: Builds) -> FastAPI:
    app = new_app(manager.settings, manager.team.manager, manager.keys)
    for subject in (messages, team, threads, discussions, events, moderation, metrics, record, toolchains):
        app.include_router(subject.router(manager))
    app.include_router(build_routes.router(builds))
    serve_dashboard(app)
    return app
