"""One lock per name, kept only while it is in use."""

import asyncio
from weakref import WeakValueDictionary


class Lock:
    """First come, first served. The task that holds it may take it again."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._holder: asyncio.Task[object] | None = None
        self._depth = 0
        # The task that holds it and those that wait for it.
        self.users = 0

    async def __aenter__(self) -> None:
        if self._holder is not asyncio.current_task():
            self.users += 1
            try:
                await self._lock.acquire()
            except asyncio.CancelledError:
                self.users -= 1
                raise
            self._holder = asyncio.current_task()
        self._depth += 1

    async def __aexit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._holder = None
            self.users -= 1
            self._lock.release()


class Locks:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, Lock] = WeakValueDictionary()

    def __getitem__(self, name: str) -> Lock:
        return self._locks.setdefault(name, Lock())

    def is_in_use(self, name: str) -> bool:
        return name in self._locks and self._locks[name].users > 0
