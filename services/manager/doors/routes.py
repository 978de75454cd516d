"""Adding the doors to the manager's app."""

from fastapi import FastAPI

from services.manager.builds.service import Builds
from services.manager.doors.a2a import routes as a2a_routes
from services.manager.doors.chat import routes as chat_routes
from services.manager.doors.chat.errors import ErrorsForOpenAI
from services.manager.manager import Manager


def open_doors(app: FastAPI, manager: Manager, builds: Builds) -> None:
    app.include_router(chat_routes.router(manager))
    app.include_router(a2a_routes.router(manager, builds))
    app.add_middleware(ErrorsForOpenAI)
