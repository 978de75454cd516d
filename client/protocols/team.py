"""The team, for a command that runs all day and has work only now and then."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from client.api import Api
from client.team import connected

# Long enough for the next request to find its model loaded.
IDLE_SECONDS = 60


class TeamOnDemand:
    """Each use connects as a command does, so a team that it has started stops once it has been idle a while."""

    def __init__(self) -> None:
        self._holders: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def api(self) -> AsyncIterator[Api]:
        opened, is_over = asyncio.Future[Api](), asyncio.Event()

        async def hold() -> None:
            async with connected() as api:
                opened.set_result(api)
                await is_over.wait()
                await asyncio.sleep(IDLE_SECONDS)

        self._holders.add(holder := asyncio.create_task(hold()))
        holder.add_done_callback(self._holders.discard)
        try:
            waits: list[asyncio.Future[Any]] = [opened, holder]
            await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            if holder.done():
                holder.result()
            yield opened.result()
        finally:
            is_over.set()

    async def aclose(self) -> None:
        for holder in self._holders:
            holder.cancel()
        await asyncio.gather(*self._holders, return_exceptions=True)
