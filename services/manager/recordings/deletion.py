"""Deleting threads, from the record and from every file that has their text.

One transaction takes a thread's rows and notes what is left to do, so a crash at any point leaves the thread
whole, or leaves a note that the next start acts on.
"""

import asyncio
import json
import logging
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from pydantic import Field

from services.manager.conversations.index import ThreadIndex
from services.manager.recordings.backup import drop_drafts
from services.manager.recordings.messages import MessageLog, no_thread
from services.manager.recordings.mirror import Mirror
from services.manager.recordings.prompts import PromptLog
from services.manager.recordings.record import Record
from shared.database import THEM
from shared.errors import Conflict, Unavailable
from shared.messages import Wire
from shared.personas import Team

log = logging.getLogger(__name__)
_THREADS_AT_ONCE = 1000
_MESSAGES = f"(SELECT id FROM messages WHERE thread_id IN {THEM})"
_DELETE = (
    f"REPLACE INTO erasing SELECT value, (SELECT seq FROM sqlite_sequence WHERE name = 'events') FROM {THEM}",
    f"DELETE FROM prompts WHERE message_id IN {_MESSAGES}",
    f"DELETE FROM prompts WHERE message_id IN (SELECT id FROM side_calls WHERE message_id IN {_MESSAGES})",
    f"DELETE FROM side_calls WHERE message_id IN {_MESSAGES}",
    f"DELETE FROM build_steps WHERE build_id IN {THEM}",
    f"DELETE FROM builds WHERE id IN {THEM}",
    f"DELETE FROM a2a_tasks WHERE build_id IN {THEM}",
    f"DELETE FROM chat_turns WHERE thread_id IN {THEM}",
    *(f"DELETE FROM {table} WHERE thread_id IN {THEM}" for table in ("recaps", "events", "messages")),
)
_AGENTS_COPIES = f"""INSERT OR IGNORE INTO forgetting
    SELECT agents.value, m.id FROM events e CROSS JOIN messages m ON m.id = e.message_id
    CROSS JOIN json_each(?2) agents ON agents.value IN (m.sender, m.recipient)
    WHERE e.thread_id IN {THEM} AND json_extract(e.data, '$.direct')"""


class Deletion(Wire):
    threads: int = 0
    messages: int = 0
    builds: int = Field(0, description="Each goes with its thread. The project's folder stays.")
    in_use: list[str] = Field(
        default_factory=list, description="Threads that stay, since the team works in them."
    )
    agents_away: list[str] = Field(
        default_factory=list, description="These drop their copies of direct messages when they are back."
    )


@dataclass
class Eraser:
    team: Team
    record: Record
    messages: MessageLog
    prompts: PromptLog
    index: ThreadIndex
    mirror: Mirror
    sync_agent: Callable[[str], Awaitable[None]]

    @asynccontextmanager
    async def resumed(self) -> AsyncIterator[Self]:
        """Finish what a crash interrupted, and at the end wait for a deletion that is under way."""
        drop_drafts(self.record)
        try:
            await self._finish()
        except Unavailable as error:
            log.error("%s", error)
        try:
            yield self
        finally:
            async with self.record.upkeep:
                pass

    async def preview(self, which: str | datetime) -> Deletion:
        """`which` is a thread's id, or a time: then it means the threads in which nothing has happened since."""
        deletion = Deletion()
        await self._count(await self._free(await self._find(which), which, deletion), deletion)
        return deletion

    async def delete(self, which: str | datetime) -> Deletion:
        return await asyncio.shield(self._delete(which))

    async def _delete(self, which: str | datetime) -> Deletion:
        deletion = Deletion()
        async with self.record.upkeep:
            found = await self._find(which)
            for start in range(0, len(found), _THREADS_AT_ONCE):
                await self._delete_rows(found[start : start + _THREADS_AT_ONCE], which, deletion)
            await self._finish()
            deletion.agents_away = await self._column("SELECT DISTINCT agent FROM forgetting")
        return deletion

    async def _find(self, which: str | datetime) -> list[str]:
        if isinstance(which, datetime):
            sql = (
                "SELECT thread_id FROM events WHERE thread_id NOT NULL GROUP BY thread_id HAVING max(at) < ?"
            )
            return await self._column(f"{sql} ORDER BY max(id)", _as_stored(which))
        found = await self._column("SELECT thread_id FROM events WHERE thread_id = ? LIMIT 1", which)
        # While a deletion is unfinished, asking again finishes it.
        if not (
            found or await self._column("SELECT 1 FROM erasing UNION SELECT 1 FROM scrubbing WHERE is_due")
        ):
            raise no_thread()
        return found

    async def _free(self, ids: list[str], which: str | datetime, deletion: Deletion) -> list[str]:
        building = await self._column("SELECT id FROM builds WHERE is_over = 0")
        in_use = {one for one in ids if one in building or self.messages.threads.is_in_use(one)}
        if in_use and isinstance(which, str):
            raise Conflict(
                "The team is at work in that thread. Wait for it or cancel its build, then try again."
            )
        deletion.in_use += sorted(in_use)
        return [one for one in ids if one not in in_use]

    async def _count(self, ids: list[str], deletion: Deletion) -> None:
        sql = f"SELECT (SELECT count(*) FROM messages WHERE thread_id IN {THEM}), count(*) FROM builds WHERE id IN"
        [(messages, builds)] = await self.record.rows(f"{sql} {THEM}", [json.dumps(ids)])
        deletion.threads += len(ids)
        deletion.messages += messages
        deletion.builds += builds

    async def _delete_rows(self, ids: list[str], which: str | datetime, deletion: Deletion) -> None:
        async with AsyncExitStack() as held:
            for thread_id in (ids := await self._free(ids, which, deletion)):
                await held.enter_async_context(self.messages.threads[thread_id])
            if isinstance(which, datetime):  # One may have gone on since it was found.
                sql = f"SELECT value FROM {THEM} WHERE (SELECT max(at) FROM events WHERE thread_id = value) < ?2"
                ids = await self._column(sql, json.dumps(ids), _as_stored(which))
            if not ids:
                return
            await self._count(ids, deletion)
            them = json.dumps(ids)
            async with self.record.transaction() as transaction:
                self.index.remove(transaction, them)
                transaction.execute(_AGENTS_COPIES, [them, json.dumps(list(self.team.agents))])
                for statement in _DELETE:
                    transaction.execute(statement, [them])
                transaction.event("deleted", {"threads": len(ids)})
            self.prompts.forget()

    async def _finish(self) -> None:
        try:
            if rows := await self.record.rows("SELECT * FROM erasing"):
                await self._erase_copies({row["thread_id"]: row["last_event"] for row in rows})
            if await self._column("SELECT 1 FROM scrubbing WHERE is_due"):
                await self.record.database.scrub()
                async with self.record.transaction() as transaction:
                    transaction.execute("UPDATE scrubbing SET is_due = 0")
        except (Unavailable, OSError) as error:
            raise Unavailable(
                f"Deleted text may still be on the disk. {error} Then delete again, or restart the team."
            ) from error

    async def _erase_copies(self, threads: dict[str, int]) -> None:
        await self.mirror.erase(threads)
        for folder in self.record.folder.glob("builds/*"):
            if folder.name in threads:
                shutil.rmtree(folder)
        await asyncio.gather(
            *map(self.sync_agent, await self._column("SELECT DISTINCT agent FROM forgetting"))
        )
        async with self.record.transaction() as transaction:
            self.index.compact(transaction)
            transaction.execute("DELETE FROM erasing")
            transaction.execute("UPDATE scrubbing SET is_due = 1")

    async def _column(self, sql: str, *parameters: object) -> list[str]:
        return [value for (value,) in await self.record.rows(sql, parameters)]


def _as_stored(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat()
