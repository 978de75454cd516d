"""The SDK's JSON-RPC dispatcher, joined to the team."""

from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from a2a.server.routes import DefaultServerCallContextBuilder
from a2a.server.routes.jsonrpc_dispatcher import JsonRpcDispatcher
from a2a.utils.constants import VERSION_HEADER
from fastapi import Request, Response
from fastapi.responses import JSONResponse

from services.manager.builds.service import Builds
from services.manager.doors.a2a.card import card_for
from services.manager.doors.a2a.handler import Handler
from services.manager.doors.a2a.tasks import Tasks
from services.manager.manager import Manager
from shared.web.app import while_connected


class _WithRequest(DefaultServerCallContextBuilder):
    def build(self, request: Request) -> ServerCallContext:
        context = super().build(request)
        context.state["request"] = request
        # The protocol lets a caller give its version in the query, and the SDK reads only the header.
        if version := request.query_params.get(VERSION_HEADER):
            context.state["headers"].setdefault(VERSION_HEADER.lower(), version)
        return context


class Door:
    def __init__(self, manager: Manager, builds: Builds) -> None:
        self._manager = manager
        handler = Handler(manager, Tasks(manager.record, builds))
        self._dispatcher = JsonRpcDispatcher(handler, _WithRequest(), enable_v0_3_compat=True)

    def card(self, request: Request) -> Response:
        # The address by which the caller came, which the guard has allowed.
        card = card_for(self._manager, f"{request.base_url}a2a", request.app.version)
        return JSONResponse(agent_card_to_dict(card))

    async def call(self, request: Request) -> Response:
        await request.body()  # Before anything listens for the caller leaving, which would swallow it.
        return await while_connected(request, self._dispatcher.handle_requests(request))
