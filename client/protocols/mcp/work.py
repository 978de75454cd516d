"""A build or a review that goes on between calls. Most clients give up on a call after a minute."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from mcp.server.mcpserver import Context

Json = dict[str, Any]
# Some clients wait for as long as they hear of progress.
HEARTBEAT_SECONDS = 10


class Progress:
    def __init__(self) -> None:
        self.latest = "Waiting for the team"
        self._listeners: set[asyncio.Queue[str]] = set()

    def tell(self, step: str) -> None:
        self.latest = step
        for steps in self._listeners:
            steps.put_nowait(step)

    @asynccontextmanager
    async def reported_to(self, context: Context) -> AsyncIterator[None]:
        async def report() -> None:
            step = self.latest
            for number in itertools.count(1):
                await context.report_progress(number, message=step)
                with suppress(TimeoutError):
                    step = await asyncio.wait_for(steps.get(), HEARTBEAT_SECONDS)

        self._listeners.add(steps := asyncio.Queue[str]())
        reporting = asyncio.create_task(report())
        try:
            yield
        finally:
            self._listeners.discard(steps)
            reporting.cancel()


class Work:
    def __init__(self, run: Callable[[Work], Awaitable[Json]]) -> None:
        # Known once the manager has taken it.
        self.id = asyncio.Future[str]()
        self.progress = Progress()
        self.task = asyncio.ensure_future(run(self))

    async def tell(self, work_id: str, step: str) -> None:
        if not self.id.done():
            self.id.set_result(work_id)
        self.progress.tell(step)

    async def result(self, context: Context, seconds: float) -> Json:
        """Its result, or how far it has come once the time is up."""
        async with self.progress.reported_to(context):
            await asyncio.wait([self.task], timeout=seconds)
            waits: list[asyncio.Future[Any]] = [self.task, self.id]
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        if not self.task.done():
            advice = "It goes on. Call `result` with this id to wait for it."
            return {"id": self.id.result(), "status": "running", "step": self.progress.latest, "next": advice}
        return (
            {"id": self.id.result(), "status": "cancelled"} if self.task.cancelled() else self.task.result()
        )

    def cancel(self) -> None:
        """Only once, so that the first cancellation reaches the manager."""
        if not self.task.cancelling():
            self.task.cancel()

    async def stop(self) -> None:
        self.cancel()
        await asyncio.wait([self.task])
