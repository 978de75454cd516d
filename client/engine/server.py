"""The engine's front desk, inside the command that runs the team: it lists models and says where each listens."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.typedefs import Handler

from client.engine.workers import Workers
from client.locks import held
from shared.errors import HomecrewError, Unavailable
from shared.models.engine import EngineAddress
from shared.pairing import create_private
from shared.settings import Settings


@asynccontextmanager
async def engine_running(settings: Settings) -> AsyncIterator[None]:
    """A home has one engine. Where another command runs it, this one takes over when that one ends."""
    serving = asyncio.create_task(_serve(settings))
    try:
        while True:
            await asyncio.wait([serving], timeout=0.01)
            if serving.done():
                serving.result()
            if EngineAddress.read(settings):
                break
        yield
    finally:
        serving.cancel()
        await asyncio.wait([serving])


async def _serve(settings: Settings) -> None:
    key, file = secrets.token_urlsafe(32), EngineAddress.file(settings)
    workers = Workers(settings, key)
    runner = web.AppRunner(_app(workers, key), access_log=None, shutdown_timeout=0.1)
    try:
        async with held(EngineAddress.lock(settings)):
            file.unlink(missing_ok=True)
            try:
                await runner.setup()
                await web.TCPSite(runner, "127.0.0.1", 0).start()
                address = EngineAddress(url=f"http://127.0.0.1:{runner.addresses[0][1]}/v1", key=key)
                create_private(file, address.model_dump_json())
                await asyncio.Event().wait()
            finally:
                file.unlink(missing_ok=True)
                await runner.cleanup()
                await workers.unload()
    except OSError as error:
        raise Unavailable(
            f"Cannot start the built-in engine in {file.parent}: {error.strerror}. "
            "Set HOMECREW_HOME to a folder that you can write to."
        ) from error


def _app(workers: Workers, key: str) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if not secrets.compare_digest(given, f"Bearer {key}".encode()):
            return web.json_response({"error": "This engine serves only its own team."}, status=401)
        try:
            return await handler(request)
        except HomecrewError as error:
            return web.json_response({"error": str(error)}, status=error.status)
        except OSError as error:
            return web.json_response({"error": str(error)}, status=500)

    async def models(request: web.Request) -> web.Response:
        listed = [
            {"id": name, "meta": {"size": sum(part.stat().st_size for part in parts)}}
            for name, parts in workers.store.models().items()
        ]
        return web.json_response({"data": listed})

    async def facts(request: web.Request) -> web.Response:
        return web.json_response((await workers.facts((await request.json())["model"])).model_dump())

    async def load(request: web.Request) -> web.Response:
        return web.json_response({"url": await workers.load((await request.json())["model"])})

    async def unload(request: web.Request) -> web.Response:
        await workers.unload((await request.json())["model"])
        return web.json_response({"url": ""})

    app = web.Application(middlewares=[guard])
    app.router.add_get("/v1/models", models)
    app.add_routes(web.post(f"/v1/{handler.__name__}", handler) for handler in (facts, load, unload))
    return app
