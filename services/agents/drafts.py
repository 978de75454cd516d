"""Replies for the manager while they are written. One with a ticket outlives the connection that asked for it."""

import asyncio
import json
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from shared.errors import Failed, HomecrewError
from shared.messages import Reply
from shared.models.chat import OnText

log = logging.getLogger(__name__)
KEPT_REPLIES = 64

Writer = Callable[[OnText], Awaitable[Reply]]


class Lines(NamedTuple):
    text: str
    heard: int
    is_last: bool


class Draft:
    def __init__(self, write: Writer, heartbeat: float) -> None:
        self._heartbeat = heartbeat
        self._pieces: list[str] = []
        self._news = asyncio.Event()
        self.is_written = False
        self.work = asyncio.create_task(self._outcome(write))
        self.work.add_done_callback(lambda _: self._announce())

    async def after(self, heard: int) -> Lines:
        """The pieces after the first `heard`, and once it is there, the reply or an error.

        With no news it gives an empty object, which lets the manager tell a slow model from a hung agent.
        """
        if heard >= len(self._pieces) and not self.work.done():
            with suppress(TimeoutError):
                async with asyncio.timeout(self._heartbeat):
                    await self._news.wait()
        text = "".join(json.dumps({"piece": piece}) + "\n" for piece in self._pieces[heard:])
        if self.work.cancelled():
            text += _error_line(Failed("The reply was abandoned. Send the message again."))
        elif self.work.done():
            text += self.work.result()
        return Lines(text or "{}\n", max(heard, len(self._pieces)), self.work.done())

    async def _outcome(self, write: Writer) -> str:
        try:
            reply = await write(self._add)
        except HomecrewError as error:
            return _error_line(error)
        except (
            Exception
        ):  # A broken connection would be taken for a cut link, and the manager would ask again.
            log.exception("The reply failed.")
            return _error_line(Failed("It failed unexpectedly. Its log has the details."))
        self.is_written = reply.completion is not None
        return reply.to_json()

    def _add(self, piece: str) -> None:
        self._pieces.append(piece)
        self._announce()

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()


class Drafts:
    """The replies under way and the latest finished ones, so that asking again never has one written twice."""

    def __init__(self) -> None:
        self._kept: dict[str, Draft] = {}

    def get(self, ticket: str) -> Draft | None:
        draft = self._kept.get(ticket)
        return draft if draft and (draft.is_written or not draft.work.done()) else None

    def keep(self, ticket: str, draft: Draft) -> None:
        self._kept.pop(ticket, None)
        self._kept[ticket] = draft
        for old in [old for old, one in self._kept.items() if one.work.done()][:-KEPT_REPLIES]:
            del self._kept[old]

    def forget(self) -> None:
        self._kept = {ticket: draft for ticket, draft in self._kept.items() if not draft.work.done()}

    def abandon(self, ticket: str) -> None:
        if draft := self._kept.get(ticket):
            draft.work.cancel()


def _error_line(error: HomecrewError) -> str:
    return json.dumps({"error": str(error), "status": error.status})
