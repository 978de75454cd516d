"""Noticing that an agent has gone silent, long before giving up on it."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")
# An agent at work gives a sign of life every second.
STALL_SECONDS = 3
_STEPS = 25


async def within[Result](seconds: float, work: Coroutine[Any, Any, Result]) -> Result:
    """A deadline counted in steps, so that time in which the manager itself is busy is not held against an agent."""
    task = asyncio.create_task(work)
    try:
        for _ in range(_STEPS):
            await asyncio.wait([task], timeout=seconds / _STEPS)
            if task.done():
                return task.result()
        raise TimeoutError
    finally:
        task.cancel()


class Presence:
    def __init__(
        self, answers: Callable[[], Awaitable[bool]], spawn: Callable[[Coroutine[Any, Any, None]], None]
    ) -> None:
        self._answers = answers
        self._spawn = spawn
        self._is_watching = False
        self.is_stalled = False
        self.waiting = 0
        self.heard_at = -float("inf")

    def heard(self) -> None:
        self.is_stalled, self.heard_at = False, time.monotonic()

    def stalled(self) -> None:
        self.is_stalled = True
        if not self._is_watching:
            self._is_watching = True
            self._spawn(self._watch())

    @contextmanager
    def awaited(self, on_stall: Callable[[], object]) -> Iterator[Callable[[], None]]:
        """Wait for the agent. Gives the function to call at each sign of life."""
        loop = asyncio.get_running_loop()

        def stall() -> None:
            self.stalled()
            on_stall()

        alarm = loop.call_later(0 if self.is_stalled else STALL_SECONDS, stall)

        def alive() -> None:
            nonlocal alarm
            self.heard()
            alarm.cancel()
            alarm = loop.call_later(STALL_SECONDS, stall)

        self.waiting += 1
        try:
            yield alive
        finally:
            self.waiting -= 1
            alarm.cancel()

    async def _watch(self) -> None:
        while self.is_stalled:
            if await self._answers():
                self.is_stalled = False
        self._is_watching = False
