"""aiohttp under httpx, which is several times faster than httpx's own transport."""

import aiohttp
import httpx
from httpx_aiohttp import AiohttpTransport


class Transport(AiohttpTransport):
    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        try:
            return await super().handle_async_request(request)
        except aiohttp.ClientError as error:  # Such as an answer that is not HTTP, which is not translated.
            raise httpx.RemoteProtocolError(str(error)) from error
