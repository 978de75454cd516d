"""One build's turn at the processor, and the clock that runs during it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from shared.clock import Alarm, awake_timeout


class Turn:
    def __init__(self, processor: asyncio.Lock) -> None:
        self._processor = processor
        self._is_held = False
        self._alarm: Alarm | None = None

    @property
    def seconds(self) -> float:
        return self._alarm.elapsed if self._alarm else 0

    async def take(self) -> None:
        self._is_held = await self._processor.acquire()

    def give_up(self) -> None:
        if self._is_held:
            self._is_held = False
            self._processor.release()

    @asynccontextmanager
    async def limited_to(self, seconds: float) -> AsyncIterator[None]:
        async with awake_timeout(seconds) as self._alarm:
            yield

    @asynccontextmanager
    async def set_aside(self) -> AsyncIterator[None]:
        """Stop the clock and let other builds run. A build that is stopped meanwhile does not queue again."""
        with self._alarm.paused() if self._alarm else nullcontext():
            self.give_up()
            yield
            await self.take()
