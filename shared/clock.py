"""Time limits that count only the time in which this process runs.

Whether a clock goes on while the machine sleeps depends on the system and the event loop, and every clock
goes on while a process is stopped. So time is counted in short steps, and a step that comes late is one step.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Self

_FEWEST_STEPS = 25
_LONGEST_STEP = 1.0


class Alarm:
    """Calls `ring` after `seconds` awake, unless its `with` block has ended by then."""

    def __init__(self, seconds: float, ring: Callable[[], object] = lambda: None) -> None:
        self._loop = asyncio.get_running_loop()
        self._ring = ring
        self._start(seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()

    @property
    def elapsed(self) -> float:
        """Seconds awake since it was started or reset, up to its limit."""
        return min(self._counted + min(self._loop.time() - self._stepped_at, self._step), self._seconds)

    def reset(self, seconds: float) -> None:
        self._timer.cancel()
        self._start(seconds)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._counted = self.elapsed
        self._timer.cancel()
        try:
            yield
        finally:
            self._wait()

    def _start(self, seconds: float) -> None:
        self.has_rung = False
        self._seconds, self._counted = max(seconds, 0), 0.0
        self._step = min(self._seconds / _FEWEST_STEPS, _LONGEST_STEP)
        self._wait()

    def _wait(self) -> None:
        self._stepped_at = self._loop.time()
        self._timer = self._loop.call_later(self._step, self._count)

    def _count(self) -> None:
        self._counted += self._step
        if self._counted < self._seconds:
            self._wait()
        else:
            self.has_rung = True
            self._ring()


@asynccontextmanager
async def awake_timeout(seconds: float) -> AsyncIterator[Alarm]:
    """As `asyncio.timeout`, but a laptop that sleeps does not use it up. `math.inf` means no limit."""
    async with asyncio.timeout(None) as timeout:

        def expire() -> None:
            if not timeout.expired():
                timeout.reschedule(0)

        with Alarm(seconds, expire) as alarm:
            yield alarm
