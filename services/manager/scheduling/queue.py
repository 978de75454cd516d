"""Who gets one model server next.

One model works at a time: two would fight for the same cores or card. People go before background work,
and calls are grouped by model so that models are swapped seldom. Neither rule can starve a call.
"""

import asyncio
import itertools
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

from shared.errors import Busy, HomecrewError
from shared.messages import Wire

log = logging.getLogger(__name__)
# A call that this many later ones have passed goes next.
PATIENCE = 16


@dataclass(frozen=True)
class Room:
    messages: int
    parallel: int
    models: int
    memory: float


class QueueStatus(Wire):
    running: int
    waiting: int
    loaded: list[str]
    loads: int


@dataclass(eq=False)
class _Call:
    number: int
    model: str | None
    background: bool
    passed: int = 0
    go: asyncio.Event = field(default_factory=asyncio.Event)


class ServerQueue:
    def __init__(self, room: Room, unload: Callable[[str], Awaitable[None]]) -> None:
        self._room = room
        self._unload = unload
        self._numbers = itertools.count()
        self._messages = 0
        self._waiting: list[_Call] = []
        self._running: list[_Call] = []
        self._current: str | None = None
        self._group_end = 0
        # Each loaded model's memory, least recently used first.
        self._loaded: dict[str, int] = {}
        self._loads = 0
        self._swapping = asyncio.Lock()

    def status(self) -> QueueStatus:
        return QueueStatus(
            running=len(self._running),
            waiting=len(self._waiting),
            loaded=list(self._loaded),
            loads=self._loads,
        )

    @contextmanager
    def place(self) -> Iterator[None]:
        """Let a message in, or refuse it at once. One that is in is never refused a call, the judge's included."""
        if self._messages >= self._room.messages:
            raise Busy(f"{self._messages} messages already wait for this model server. Try again shortly.")
        self._messages += 1
        try:
            yield
        finally:
            self._messages -= 1

    @asynccontextmanager
    async def turn(
        self, model: str | None, memory: int = 0, *, background: bool = False
    ) -> AsyncIterator[None]:
        """Wait until `model` may work. With None, wait until no model does."""
        call = _Call(next(self._numbers), model, background)
        self._waiting.append(call)
        self._dispatch()
        try:
            await call.go.wait()
            if model is not None:
                await self._load(model, memory)
            yield
        finally:
            (self._running if call.go.is_set() else self._waiting).remove(call)
            self._dispatch()

    def _dispatch(self) -> None:
        while self._waiting and len(self._running) < self._room.parallel:
            call = min(self._waiting, key=self._rank)
            if call.model != self._current:
                if self._running:
                    return
                self._current, self._group_end = call.model, next(self._numbers)
            place = self._waiting.index(call)
            for earlier in self._waiting[:place]:
                earlier.passed += 1
            self._running.append(self._waiting.pop(place))
            call.go.set()

    def _rank(self, call: _Call) -> tuple[int, ...]:
        switch = call.model != self._current
        if not switch and not call.background and call.number < self._group_end:
            return (0, call.number)  # It was waiting when its model's turn began.
        if call.passed >= PATIENCE:
            return (1, call.number)
        return (2, call.background, switch, call.model not in self._loaded, call.number)

    async def _load(self, model: str, memory: int) -> None:
        async with self._swapping:
            self._loads += self._loaded.pop(model, None) is None
            self._loaded[model] = memory
            while len(self._loaded) > 1 and (
                len(self._loaded) > self._room.models or sum(self._loaded.values()) > self._room.memory
            ):
                oldest = next(iter(self._loaded))
                del self._loaded[oldest]
                try:
                    await self._unload(oldest)
                except HomecrewError as error:
                    log.info("Could not unload %s: %s", oldest, error)
