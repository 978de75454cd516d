"""A connection to one MCP server. It is made when it is first needed, and again after it has broken."""

import asyncio
import json
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, ConnectionClosedError, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from services.manager.builds.tools.listed import Server
from shared.addresses import host_of, is_loopback
from shared.clock import awake_timeout
from shared.errors import Failed, TimedOut
from shared.http import tls_context


class Connection:
    def __init__(self, name: str, server: Server, home: Path) -> None:
        self._server = server
        self._home = home
        self._log = home / "logs" / f"mcp-{name}.log"
        self._keeper: asyncio.Task[None] | None = None
        self._client: asyncio.Future[Client] = asyncio.Future()

    async def tools(self) -> list[types.Tool]:
        async with self._connected() as client:
            found = (page := await client.list_tools()).tools
            while page.next_cursor:
                found = found + (page := await client.list_tools(cursor=page.next_cursor)).tools
        return found

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        async with self._connected() as client:
            result = await client.call_tool(tool, arguments)
        text = "\n".join(map(_text_of, result.content))
        if not text and result.structured_content is not None:
            text = json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            raise Failed(text)
        return text

    async def aclose(self) -> None:
        if keeper := self._keeper:
            # A second cancellation would break off the stopping of its process.
            if not keeper.cancelling():
                keeper.cancel()
            await asyncio.wait([keeper])
            self._keeper = None
            if not keeper.cancelled():
                keeper.exception()  # The call that met it has told of it.

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Client]:
        """Whatever goes wrong in here is the server's failure, and no more than that."""
        try:
            async with awake_timeout(self._server.seconds):
                if not self._keeper or self._keeper.done():
                    await self.aclose()
                    self._client = asyncio.Future()
                    self._keeper = asyncio.create_task(self._keep_open())
                waits: list[asyncio.Future[Any]] = [self._client, self._keeper]
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
                if self._keeper.done():
                    self._keeper.result()
                yield self._client.result()
        except TimeoutError as error:
            await self.aclose()
            raise TimedOut(f"Its server gave no answer in {self._server.seconds:g} s.") from error
        except Exception as error:
            cause = _first(error)
            if isinstance(cause, MCPError) and not isinstance(cause, ConnectionClosedError):
                raise Failed(str(cause)) from error
            await self.aclose()
            where = f" See {self._log}." * bool(self._server.command)
            raise Failed(
                f"Its server cannot be used: {str(cause) or type(cause).__name__}.{where}"
            ) from error

    async def _keep_open(self) -> None:
        """In a task of its own, since the SDK cancels the task that holds a connection when that breaks."""
        server = self._server
        async with AsyncExitStack() as stack:
            if server.url:
                is_far = not is_loopback(host_of(server.url))
                http = httpx2.AsyncClient(
                    headers=server.headers, timeout=None, trust_env=is_far, verify=tls_context()
                )
                transport = streamable_http_client(
                    server.url, http_client=await stack.enter_async_context(http)
                )
            else:
                command = os.path.expanduser(server.command or "")  # noqa: PTH111  (a Path would drop the "./")
                program = StdioServerParameters(
                    command=command, args=server.args, env=server.env, cwd=self._home
                )
                self._log.parent.mkdir(exist_ok=True)
                transport = stdio_client(program, stack.enter_context(self._log.open("a")))
            self._client.set_result(await stack.enter_async_context(Client(transport)))
            await asyncio.Future()


def _text_of(block: types.ContentBlock) -> str:
    match block:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink(uri=uri):
            return str(uri)
    return f"({block.type} left out)"


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
