"""What every service's FastAPI app has: the guard, one error shape and offline docs."""

import asyncio
from collections.abc import Awaitable, Mapping
from importlib.metadata import version
from typing import Any, TypeVar

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from shared.errors import Busy, Forbidden, HomecrewError, Unavailable, explain_problems
from shared.messages import Problem, Wire
from shared.notices import Refused
from shared.personas import Persona
from shared.settings import Settings
from shared.web.guard import OPERATOR, Guard

Result = TypeVar("Result")
# Every call may fail in these ways, so no route lists them itself.
_FAILURES = {
    "4XX": "The request is at fault, and `error` says why: invalid or flagged (400), no or a wrong token (401), "
    "not allowed (403), unknown (404), in conflict (409), too large (413, 431), or the queue is full (429).",
    "5XX": "An agent, a model or the record failed (502), is away (503) or went silent (504).",
}
_UNREADABLE: dict[type, str] = {
    UnicodeDecodeError: "The body is not UTF-8 text. Send it as UTF-8.",
    RecursionError: "The body is nested too deeply. Check its brackets.",
}


def new_app(settings: Settings, me: Persona, keys: Mapping[str, str]) -> FastAPI:
    """`keys` holds the pairing key of each service that may call this one."""
    app = FastAPIOffline(
        title=f"Homecrew: {me.name}",
        version=version("homecrew"),
        responses={statuses: {"model": Problem, "description": text} for statuses, text in _FAILURES.items()},
        swagger_ui_parameters={"validatorUrl": None},
        # Work begins with a POST. The rest is polling, and may have a search or a key in its address.
        telemetry={"exclude": lambda scope: scope.get("method") != "POST", "operation_spans": False},
    )
    app.state.requests = Requests()
    app.add_middleware(Guard, settings=settings, me=me, keys=keys)
    for kind in (HomecrewError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _answer_error)
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for path in schema["paths"].values():
            for operation in path.values():
                _correct_media_types(operation)
        return schema | {"security": [{"token": []}] if settings.token else []}

    app.openapi = openapi  # type: ignore[method-assign]
    return app


def _correct_media_types(operation: dict[str, Any]) -> None:
    """FastAPI gives all of a route's answers one type. But a failure is JSON, and `?stream` gives events."""
    answers = operation["responses"]
    for statuses in _FAILURES:
        answers[statuses]["content"] = {"application/json": next(iter(answers[statuses]["content"].values()))}
    if any(parameter["name"] == "stream" for parameter in operation.get("parameters", ())):
        answers["200"]["content"].setdefault("text/event-stream", {})


def json_response(body: Wire, status: int = 200) -> Response:
    return Response(body.to_json(), status, media_type="application/json")


def caller_of(request: Request) -> str:
    """`operator`, or the id of the service whose key came with the request."""
    return str(request.state.caller)


async def operator_only(request: Request) -> None:
    if caller_of(request) != OPERATOR:
        raise Forbidden("Only the operator may do this. Call without an agent's key.")


class Requests:
    """The long-running requests of one service, so that they can be ended early."""

    def __init__(self) -> None:
        self._deadlines: set[asyncio.Timeout] = set()
        self.stopping = asyncio.Event()

    async def until_stopped(self, work: Awaitable[Result], request: Request | None = None) -> Result:
        async def watch(request: Request) -> None:
            while (await request.receive())["type"] != "http.disconnect":
                pass
            _expire(deadline)

        try:
            async with asyncio.timeout(None) as deadline:
                self._deadlines.add(deadline)
                watcher = asyncio.create_task(watch(request)) if request else None
                try:
                    return await work
                finally:
                    self._deadlines.discard(deadline)
                    if watcher:
                        watcher.cancel()
        except TimeoutError:
            if not deadline.expired():
                raise
            raise Unavailable("The service is stopping. Send the message again once it is back.") from None

    def stop(self) -> None:
        self.stopping.set()
        for deadline in self._deadlines:
            _expire(deadline)


def _expire(deadline: asyncio.Timeout) -> None:
    if not deadline.expired():
        deadline.reschedule(0)


async def while_connected[Result](request: Request, work: Awaitable[Result]) -> Result:
    """Do the work, and abandon it if the caller leaves or the service stops. That frees the model too."""
    requests: Requests = request.app.state.requests
    return await requests.until_stopped(work, request)


async def _answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, Refused):
        return json_response(error.problem, error.status)
    headers: Mapping[str, str] | None = {"Retry-After": "5"} if isinstance(error, Busy) else None
    if isinstance(error, HomecrewError):
        status, text = error.status, str(error)
    elif isinstance(error, RequestValidationError):
        status, text = 400, f"The request is not valid: {explain_problems(error.errors())}. See /docs."
    elif isinstance(error, HTTPException) and type(error.__cause__) in _UNREADABLE:
        status, text = 400, _UNREADABLE[type(error.__cause__)]
    elif isinstance(error, HTTPException):
        status, text, headers = error.status_code, f"{error.detail}. /docs lists the calls.", error.headers
    else:
        status, text = 500, "Homecrew failed unexpectedly. The service's log has the details."
    return JSONResponse({"error": text}, status, headers)
