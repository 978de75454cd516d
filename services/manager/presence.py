"""Noticing that an agent has gone silent, long before giving up on it."""

import time
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from shared.clock import Alarm

# An agent at work gives a sign of life every second.
STALL_SECONDS = 3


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

        def stall() -> None:
            self.stalled()
            on_stall()

        def alive() -> None:
            self.heard()
            alarm.reset(STALL_SECONDS)

        self.waiting += 1
        try:
            with Alarm(0 if self.is_stalled else STALL_SECONDS, stall) as alarm:
                yield alive
        finally:
            self.waiting -= 1

    async def _watch(self) -> None:
        while self.is_stalled:
            if await self._answers():
                self.is_stalled = False
        self._is_watching = False
