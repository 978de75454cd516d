"""Running one service until it is told to stop."""

import asyncio
import errno
import gc
import logging
import multiprocessing
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from functools import cache

import uvicorn
import uvloop
from fastapi import FastAPI
from starlette.types import ASGIApp, Receive, Scope, Send

from shared.errors import Unavailable
from shared.pairing import Pairing
from shared.personas import MANAGER, MANAGER_IDENTITY, Persona
from shared.ports import listen
from shared.settings import Settings
from shared.signals import stop_signals
from shared.text import printable
from shared.web.headers import BoundedHeaders
from shared.web.traces import exporting


class _Server(uvicorn.Server):
    """Waits for an event where uvicorn wakes ten times a second, so that an idle team uses no CPU."""

    def __init__(self, app: FastAPI, pairing: Pairing) -> None:
        super().__init__(
            uvicorn.Config(
                _with_door(app, pairing),
                interface="asgi3",
                http=BoundedHeaders,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=logging.getLogger().isEnabledFor(logging.INFO),
                proxy_headers=False,
                timeout_keep_alive=30,
                timeout_graceful_shutdown=3,
            )
        )
        self.ready = asyncio.Event()
        self.stopping: asyncio.Event = app.state.requests.stopping

    async def main_loop(self) -> None:
        self.ready.set()
        await self.stopping.wait()

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield


def _with_door(app: ASGIApp, pairing: Pairing) -> ASGIApp:
    """Sealed calls are opened outside the app, so that whatever it answers is sealed, its failures too."""

    @cache
    def door() -> ASGIApp:
        from shared.sealing.door import Door  # Slow to import, and a team on loopback never needs it.

        return Door(app, pairing)

    async def enter(scope: Scope, receive: Receive, send: Send) -> None:
        is_sealed = scope["path"] == "/didcomm" and scope["method"] == "POST"
        await (door() if is_sealed else app)(scope, receive, send)

    return enter


@asynccontextmanager
async def serving(app: FastAPI, listener: socket.socket, pairing: Pairing) -> AsyncIterator[None]:
    server = _Server(app, pairing)
    task = asyncio.create_task(server.serve([listener]))
    task.add_done_callback(lambda _: server.ready.set())
    try:
        await server.ready.wait()
        if task.done():
            task.result()
        yield
    finally:
        app.state.requests.stop()
        await task


class _PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record)).replace("\n", "\n    ")


def run_service(
    settings: Settings,
    me: Persona,
    running: Callable[[socket.socket], AbstractAsyncContextManager[object]],
    on_ready: Callable[[], object],
) -> None:
    """Serve until SIGINT, SIGTERM or the end of the `homecrew up` that started this process."""
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter(f"%(asctime)s {me.id} %(levelname)s %(message)s"))
    logging.basicConfig(level=settings.log_level, handlers=[handler])
    logging.getLogger("aiosqlite").setLevel(logging.INFO)  # Its debug lines hold whole messages.
    settings.check_exposure(has_own_key=me.id != MANAGER and MANAGER_IDENTITY in settings.environ)

    async def main(listener: socket.socket) -> None:
        loop, stop = asyncio.get_running_loop(), asyncio.Event()
        for number in stop_signals():
            loop.add_signal_handler(number, stop.set)
        if parent := multiprocessing.parent_process():
            loop.add_reader(parent.sentinel, stop.set)
        async with running(listener):
            gc.freeze()  # What start-up made lives on, so the collector need not walk it again and again.
            on_ready()
            await stop.wait()
            if parent:
                loop.remove_reader(parent.sentinel)

    with listen(settings, me) as listener, exporting(settings, me.id):
        try:
            uvloop.run(main(listener))
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EROFS, errno.ENOSPC, errno.ENOTDIR):
                raise
            raise Unavailable(
                f"Cannot use {error.filename}: {error.strerror}. Check HOMECREW_HOME."
            ) from error
