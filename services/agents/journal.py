"""What an agent must remember by itself: its strikes, and what the manager has not recorded yet."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Self

from shared.database import THEM, Database, Writes
from shared.messages import Message, reused_id
from shared.settings import Settings
from shared.standing import Note, SyncRequest

KEPT_ANSWERS = 10_000
_NOTES_AT_ONCE = 8  # So that the longest messages fit one sealed envelope.
_FORGET = (
    f"DELETE FROM answers WHERE json_extract(reply, '$.id') IN {THEM}",
    f"DELETE FROM notes WHERE id IN {THEM} OR json_extract(note, '$.message.id') IN {THEM}",
)


class Journal:
    def __init__(self, database: Database, agent_id: str, limit: int) -> None:
        self._database = database
        self._agent_id = agent_id
        self._changing = asyncio.Lock()
        self.limit = limit
        self.strikes = 0

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings, agent_id: str, limit: int) -> AsyncIterator[Self]:
        path = settings.data_dir / "agents" / f"{agent_id}.db"
        async with Database.open(path, Path(__file__).with_name("migrations")) as database:
            journal = cls(database, agent_id, limit)
            await journal._count()
            yield journal

    @property
    def shut_down(self) -> bool:
        return self.strikes >= self.limit

    async def answer_to(self, message: Message) -> Message | None:
        for row in await self._database.rows("SELECT digest, reply FROM answers WHERE id = ?", [message.id]):
            if row["digest"] != message.digest():
                raise reused_id()
            return Message.model_validate_json(row["reply"])
        return None

    async def add(self, notes: list[Note], answered: tuple[Message, Message] | None = None) -> None:
        """Store the notes, and with them a message's answer."""
        writes = Writes()
        if answered:
            message, reply = answered
            values = [message.id, message.digest(), reply.to_json()]
            writes.execute("INSERT INTO answers (id, digest, reply) VALUES (?, ?, ?)", values)
            writes.execute("DELETE FROM answers WHERE seq <= last_insert_rowid() - ?", [KEPT_ANSWERS])
        async with self._changing:
            for note in notes:
                own = note.strike.id if note.strike and note.strike.agent == self._agent_id else None
                if own and self.shut_down:
                    own = note.strike = None
                if own:
                    writes.execute("INSERT INTO strikes VALUES (?)", [own])
                if note.strike or note.message:
                    sql = "INSERT INTO notes (id, own_strike, note) VALUES (?, ?, ?)"
                    writes.execute(sql, [note.id, own, note.to_json()])
            await asyncio.shield(self._store(writes))

    async def sync(self, request: SyncRequest) -> list[Note]:
        """Take the manager's list of strikes, forget what it has recorded, and hand it the next notes."""
        writes = Writes()
        recorded, strikes = json.dumps(request.recorded), json.dumps(request.strikes)
        writes.execute(f"DELETE FROM notes WHERE id IN {THEM}", [recorded])
        if request.forget:
            for statement in _FORGET:
                writes.execute(statement, [json.dumps(request.forget)])
        writes.execute("DELETE FROM strikes")
        writes.execute(
            "INSERT INTO strikes SELECT value FROM json_each(?) "
            "UNION SELECT own_strike FROM notes WHERE own_strike NOT NULL",
            [strikes],
        )
        async with self._changing:
            await asyncio.shield(self._store(writes))
        if request.forget:
            await self._database.scrub()
        rows = await self._database.rows("SELECT note FROM notes ORDER BY seq LIMIT ?", [_NOTES_AT_ONCE])
        return [Note.model_validate_json(row["note"]) for row in rows]

    async def _store(self, writes: Writes) -> None:
        await self._database.commit(writes)
        await self._count()

    async def _count(self) -> None:
        [(count,)] = await self._database.rows("SELECT count(*) FROM strikes")
        self.strikes = min(count, self.limit)
