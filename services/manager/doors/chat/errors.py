"""Errors that OpenAI's own clients can show.

Homecrew's `error` is a text. Those clients print only `error.message`, and otherwise a bare status.
"""

import json

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send


def openai_error(text: str, status: int) -> dict[str, str]:
    kind = "invalid_request_error" if status < 500 else "server_error"
    return {"message": text, "type": kind, "code": str(status)}


class ErrorsForOpenAI:
    """Stands outside the guard, so that a wrong key is explained too. Other callers see no change."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not (
            scope.get("path", "").startswith("/v1/")
            and "OpenAI/" in Headers(scope=scope).get("user-agent", "")
        ):
            await self._app(scope, receive, send)
            return
        failure: Message = {}

        async def reworded(message: Message) -> None:
            if message.get("status", 200) >= 400:
                failure.update(message)
                return
            if failure:
                problem = json.loads(message["body"])
                problem["error"] = openai_error(problem["error"], failure["status"])
                message["body"] = json.dumps(problem).encode()
                MutableHeaders(scope=failure)["content-length"] = str(len(message["body"]))
                await send(failure)
            await send(message)

        await self._app(scope, receive, reworded)
