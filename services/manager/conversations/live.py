"""What is happening just now, and is in no record: replies under way, and running discussions."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any, Literal

from pydantic import Field

from services.manager.conversations.streaming import Watcher
from shared.messages import Delivery, Wire


class Draft(Wire):
    """A reply that is not stored yet. Its text has only the pieces that moderation has passed."""

    in_reply_to: str
    thread_id: str | None = None
    sender: str = Field(serialization_alias="from")
    recipient: str = Field(serialization_alias="to")
    state: Literal["waiting", "writing", "checking"] = "waiting"
    text: str = ""


class Moment(Wire):
    drafts: list[Draft]
    discussions: list[str]


class Live:
    def __init__(self) -> None:
        self._drafts: dict[str, Draft] = {}
        self._discussions: list[tuple[str, asyncio.Timeout]] = []
        self._viewers: set[asyncio.Event] = set()

    def moment(self) -> Moment:
        return Moment(drafts=list(self._drafts.values()), discussions=[one for one, _ in self._discussions])

    @contextmanager
    def viewing(self, changed: asyncio.Event) -> Iterator[None]:
        """Sets `changed` at each change. A slow viewer skips moments, and so costs no memory."""
        self._viewers.add(changed)
        try:
            yield
        finally:
            self._viewers.discard(changed)

    @contextmanager
    def drafting(self, delivery: Delivery, watch: Watcher | None = None) -> Iterator[Watcher | None]:
        """Show a reply as under way. Gives the watcher to use: with nobody looking, no piece is moderated."""
        if delivery.id in self._drafts:
            yield watch
            return
        draft = self._drafts[delivery.id] = Draft(
            in_reply_to=delivery.id,
            thread_id=delivery.thread_id,
            sender=delivery.recipient,
            recipient=delivery.audience,
        )

        def also_shown(kind: str, data: dict[str, Any]) -> None:
            if kind in ("piece", "withdrawn"):
                draft.text = draft.text + data["text"] if kind == "piece" else ""
                self._announce()
            if watch:
                watch(kind, data)

        self._announce()
        try:
            yield also_shown if watch or self._viewers else None
        finally:
            del self._drafts[delivery.id]
            self._announce()

    def written(self, delivery: Delivery) -> str:
        return self._drafts[delivery.id].text

    def advance(self, delivery: Delivery, state: Literal["writing", "checking"]) -> None:
        self._drafts[delivery.id].state = state
        self._announce()

    @asynccontextmanager
    async def discussing(self, thread_id: str) -> AsyncIterator[None]:
        """Show a discussion as running. `stop` ends the block early, and quietly."""
        deadline = asyncio.timeout(None)
        self._discussions.append((thread_id, deadline))
        self._announce()
        try:
            async with deadline:
                yield
        except TimeoutError:
            if not deadline.expired():
                raise
        finally:
            self._discussions.remove((thread_id, deadline))
            self._announce()

    def stop(self, thread_id: str) -> bool:
        """Whether a discussion was running in the thread."""
        deadlines = [deadline for one, deadline in self._discussions if one == thread_id]
        for deadline in deadlines:
            if not deadline.expired():
                deadline.reschedule(0)
        return bool(deadlines)

    def _announce(self) -> None:
        for changed in self._viewers:
            changed.set()
