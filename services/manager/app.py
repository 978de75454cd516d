"""The manager's app, and what it takes to run it."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI

from services.manager.builds import routes as build_routes
from services.manager.builds.service import Builds
from services.manager.dashboard.routes import serve_dashboard
from services.manager.doors.routes import open_doors
from services.manager.manager import Manager, open_manager
from services.manager.reviews import routes as review_routes
from services.manager.routes import (
    discussions,
    events,
    machines,
    messages,
    metrics,
    models,
    moderation,
    record,
    team,
    threads,
    toolchains,
)
from shared.personas import Persona, Team, load_team
from shared.settings import Settings
from shared.web.app import new_app
from shared.web.server import serving


@asynccontextmanager
async def running(
    settings: Settings, crew: Team, me: Persona, listener: socket.socket
) -> AsyncIterator[None]:
    crew = load_team(settings)  # A manager that `up` restarts must know who has joined since.
    async with (
        open_manager(settings, crew) as manager,
        Builds.open(settings, manager.record, manager.switchboard) as builds,
        serving(create_app(manager, builds), listener, manager.pairing),
    ):
        # Agents may have worked alone while the manager was away.
        for agent in crew.agents.values():
            manager.membership.visit(agent)
        yield


def create_app(manager: Manager, builds: Builds) -> FastAPI:
    app = new_app(manager.settings, manager.team.manager, manager.pairing.keys)
    for subject in (
        messages,
        team,
        models,
        threads,
        discussions,
        events,
        moderation,
        metrics,
        record,
        toolchains,
        machines,
    ):
        app.include_router(subject.router(manager))
    app.include_router(build_routes.router(builds))
    app.include_router(review_routes.router(manager, builds))
    open_doors(app, manager, builds)
    serve_dashboard(app)
    return app
