"""The one record: everything is stored here, with its events, before it is acknowledged."""

import asyncio
import json
import sqlite3
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from shared.database import Database, Writes
from shared.events import Event, withheld
from shared.messages import Message, now
from shared.settings import Settings

MESSAGE_COLUMNS = (
    "m.id, m.thread_id, m.sender, m.recipient, m.performative, m.content, m.rest, m.kind, m.replaced"
)
PAGE = 200


def message_from(row: sqlite3.Row) -> Message:
    columns = {
        name: row[name] for name in ("id", "thread_id", "sender", "recipient", "performative", "content")
    }
    message = Message.model_validate(json.loads(row["rest"]) | columns)
    if row["replaced"]:
        message.metadata["replaced"] = True
    return message


@dataclass
class Transaction(Writes):
    at: datetime = field(kw_only=True)
    events: list[tuple[int, Event]] = field(default_factory=list)

    def event(
        self, kind: str, data: Mapping[str, Any], thread_id: str | None = None, message: Message | None = None
    ) -> None:
        event = Event(id=0, at=self.at, kind=kind, thread_id=thread_id, message=message, data=dict(data))
        self.events.append((len(self.statements), event))
        self.execute(
            "INSERT INTO events (at, kind, thread_id, message_id, data) VALUES (?, ?, ?, ?, ?)",
            [event.at.isoformat(), kind, thread_id, message and message.id, json.dumps(event.data)],
        )


class Record:
    def __init__(self, database: Database, last_event: int) -> None:
        self.database = database
        self.folder = database.path.parent
        self._changed = asyncio.Event()
        self._unpublished: list[Event] = []
        database.after_commit = self._publish
        self.last_event = last_event
        # Held to delete from the record or to copy from it, so that no copy outlives a deletion unseen.
        self.upkeep = asyncio.Lock()
        # Each hears every event, in order, once it is stored and before it is acknowledged.
        self.listeners: list[Callable[[list[Event]], None]] = []

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator[Self]:
        migrations = Path(__file__).with_name("migrations")
        async with Database.open(settings.record_path, migrations) as database:
            [(last_event,)] = await database.rows("SELECT coalesce(max(id), 0) FROM events")
            yield cls(database, last_event)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[Transaction]:
        """Collect writes and events, and store them together when the block ends."""
        transaction = Transaction(at=now())
        try:
            yield transaction
        except BaseException:
            for undo in transaction.on_failure:
                undo()
            raise
        transaction.on_commit.append(lambda: self._stored(transaction))
        await self.database.commit(transaction)

    async def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[sqlite3.Row]:
        return await self.database.rows(sql, parameters)

    async def events(
        self,
        *,
        after: int = 0,
        before: int | None = None,
        thread_id: str | None = None,
        limit: int = PAGE,
        latest: bool = False,
    ) -> list[Event]:
        """Events in order: the first `limit` after an id, or the latest. Blocked text is still in them."""
        rows = await self.rows(
            f"SELECT e.id AS event_id, e.at, e.kind AS event_kind, e.thread_id AS event_thread, e.data, "
            f"{MESSAGE_COLUMNS} FROM events e LEFT JOIN messages m ON m.id = e.message_id "
            f"WHERE e.id > ?1 AND e.id < ?4 AND {'e.thread_id = ?2' if thread_id else '?2 IS NULL'} "
            f"ORDER BY e.id {'DESC' if latest else 'ASC'} LIMIT ?3",
            [after, thread_id or None, limit, 2**63 - 1 if before is None else before],
        )
        return [_event_from(row) for row in (reversed(rows) if latest else rows)]

    async def skip_past(self, event_id: int) -> None:
        """Give later events higher ids than this."""
        if event_id > self.last_event:
            async with self.transaction() as transaction:
                transaction.execute("DELETE FROM sqlite_sequence WHERE name = 'events'")
                transaction.execute("INSERT INTO sqlite_sequence VALUES ('events', ?)", [event_id])

    async def wait_past(self, event_id: int) -> None:
        while self.last_event <= event_id:
            await self._changed.wait()

    def _stored(self, transaction: Transaction) -> None:
        for position, event in transaction.events:
            event.id = transaction.row_ids[position]
            self._unpublished.append(event)

    def _publish(self) -> None:
        """Once for all the transactions that shared a commit."""
        events, self._unpublished = self._unpublished, []
        if events:
            self.last_event = events[-1].id
            self._changed.set()
            self._changed.clear()
            for listener in self.listeners:
                listener(events)


def _event_from(row: sqlite3.Row) -> Event:
    message = message_from(row) if row["id"] else None
    if message and row["kind"] == "blocked" and row["event_kind"] != "flag":
        message = withheld(message)  # It passed at first, and was flagged when it was sent again.
    return Event(
        id=row["event_id"],
        at=datetime.fromisoformat(row["at"]),
        kind=row["event_kind"],
        thread_id=row["event_thread"],
        message=message,
        data=json.loads(row["data"]),
    )
