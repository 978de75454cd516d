"""Starting the team's processes, restarting one that dies, and stopping them all."""

import asyncio
import multiprocessing
import multiprocessing.forkserver
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from multiprocessing.process import BaseProcess

from client.service import AGENT_APP, serve_as_child
from shared.errors import Failed, HomecrewError
from shared.personas import Persona, Team
from shared.settings import Settings
from shared.text import one_line

_STOP_SECONDS = 8
_LONGEST_PAUSE = 30


def warm_up() -> None:
    """Import what all services need once, in a process that they are forked from, while the models get ready."""
    os.environ["PYTHONSAFEPATH"] = "1"  # A folder named `shared` where the user stands must not be imported.
    multiprocessing.set_forkserver_preload(["client.main", "client.service", AGENT_APP, "shared.transport"])
    try:
        multiprocessing.forkserver.ensure_running()
    except OSError as error:  # It listens on a socket there, whose path can have about 100 bytes.
        raise Failed(
            f"Cannot start the team: {error}. Set TMPDIR to a writable folder with a short path."
        ) from error


@asynccontextmanager
async def services_running(settings: Settings, team: Team, members: list[Persona]) -> AsyncIterator[None]:
    services = [_Service(settings, team, member) for member in members]
    keepers: list[asyncio.Task[None]] = []
    try:
        for outcome in await asyncio.gather(*(one.start() for one in services), return_exceptions=True):
            if outcome is not None:
                raise outcome
        keepers = [asyncio.create_task(one.keep_alive()) for one in services]
        yield
    finally:
        for keeper in keepers:
            keeper.cancel()
        await asyncio.gather(*keepers, return_exceptions=True)
        await asyncio.gather(*(one.stop() for one in services))


class _Service:
    def __init__(self, settings: Settings, team: Team, member: Persona) -> None:
        self._arguments = (settings, team, member)
        self._id = member.id
        self._process: BaseProcess | None = None

    async def start(self) -> None:
        context = multiprocessing.get_context("forkserver")
        ours, theirs = context.Pipe(duplex=False)
        with ours:
            with theirs:
                process = context.Process(
                    target=serve_as_child, args=(*self._arguments, theirs), name=self._id
                )
                process.start()
            self._process = process
            await _readable(ours.fileno())
            try:
                failure = ours.recv()
            except EOFError:
                failure = Failed(
                    f"{self._id} ended as it started. Run `homecrew serve {self._id}` to see why."
                )
        if failure:
            raise failure

    async def keep_alive(self) -> None:
        pause, clock = 0.0, asyncio.get_running_loop().time
        while self._process:
            started = clock()
            await _readable(self._process.sentinel)
            self._process.join()
            # One that keeps dying is restarted ever more slowly.
            pause = 0.1 if clock() - started > 5 else min(2 * pause + 0.1, _LONGEST_PAUSE)
            _say(f"{self._id} stopped (exit code {self._process.exitcode}). Restarting it.")
            await asyncio.sleep(pause)
            try:
                await self.start()
            except (HomecrewError, OSError, EOFError) as error:
                _say(f"{self._id} did not start: {error}")

    async def stop(self) -> None:
        if self._process is None:
            return
        self._process.terminate()
        try:
            await asyncio.wait_for(_readable(self._process.sentinel), _STOP_SECONDS)
        except TimeoutError:
            self._process.kill()
        self._process.join()


def _say(text: str) -> None:
    with suppress(OSError):  # The output may go to a full disk or a closed pipe, and the team must go on.
        os.write(2, f"{one_line(text)}\n".encode(errors="replace"))


async def _readable(descriptor: int) -> None:
    loop, ready = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(descriptor)
