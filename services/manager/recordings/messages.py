"""Storing messages in the record and reading them back."""

import json
import sqlite3
from dataclasses import dataclass
from typing import Any

from services.manager.recordings.record import MESSAGE_COLUMNS, Record, Transaction, message_from
from shared.errors import NotFound
from shared.events import withheld
from shared.locks import Locks
from shared.masking import masked
from shared.messages import History, Message, reused_id
from shared.moderation.secrets import mask
from shared.moderation.verdict import Verdict
from shared.personas import Team

# More of a thread than any context holds.
_HISTORY_MESSAGES = 2000
_HISTORY_CHARACTERS = 400_000
_REST = {"timestamp", "metadata", "in_reply_to", "cue"}


@dataclass(frozen=True)
class Earlier:
    """A message that was sent before, with the answer if it got one."""

    message: Message
    answer: Message | None
    summary: str | None


class MessageLog:
    def __init__(self, record: Record, team: Team) -> None:
        self._record = record
        self._team = team
        # Held while a thread's history is in use, and while the thread is deleted.
        self.threads = Locks()

    def add(
        self,
        transaction: Transaction,
        message: Message,
        verdict: Verdict | None,
        posted_by: str,
        *,
        direct: bool = False,
    ) -> Message:
        """Store a message, or a notice where there is no verdict. Returns it as stored, with secrets masked."""
        stored = masked(message)
        blocked = bool(verdict and verdict.flagged)
        # A direct message has passed the word list only, so no other agent is shown it.
        kind = "blocked" if blocked else "notice" if not verdict else "aside" if direct else "said"
        transaction.execute(
            "INSERT INTO messages (id, thread_id, sender, recipient, performative, content, rest, kind, "
            "posted_by, verdict, flagged, digest, passage) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) "
            "ON CONFLICT (id) DO UPDATE SET kind = excluded.kind, verdict = excluded.verdict, "
            "flagged = excluded.flagged, passage = excluded.passage",
            [
                *(stored.id, stored.thread_id, stored.sender, stored.recipient, stored.performative),
                *(stored.content, stored.model_dump_json(include=_REST, exclude_none=True), kind, posted_by),
                verdict and verdict.model_dump_json(exclude_defaults=True),
                blocked or bool(verdict and verdict.review),
                message.digest(),
                verdict and verdict.passage and mask(verdict.passage),
            ],
        )
        data: dict[str, Any] = verdict.model_dump(mode="json", exclude_defaults=True) if verdict else {}
        if verdict and posted_by != message.sender and self._team.find(message.sender):
            data["postedBy"] = posted_by
        if direct:
            data["direct"] = True
        transaction.event("flag" if blocked else "message", data, stored.thread_id, stored)
        return stored

    def set_answer(self, transaction: Transaction, answer: Message) -> None:
        """Only a message's recipient answers it, or the manager one to several agents."""
        transaction.execute(
            "UPDATE messages SET answer_id = ? WHERE id = ? AND answer_id IS NULL AND ? IN (recipient, 'manager')",
            [answer.id, answer.in_reply_to, answer.sender],
        )

    def set_aside(self, transaction: Transaction, message: Message, *, aside: bool) -> None:
        """Keep a message out of its thread's history, or let it back in."""
        sql = "UPDATE messages SET kind = ? WHERE id = ? AND kind IN ('said', 'aside')"
        transaction.execute(sql, ["aside" if aside else "said", message.id])

    def set_summary(self, transaction: Transaction, message: Message, summary: str) -> None:
        transaction.execute("UPDATE messages SET summary = ? WHERE id = ?", [summary, message.id])
        transaction.event("summary", {"text": summary}, message.thread_id)

    def set_recap(self, transaction: Transaction, history: History, last: Message) -> None:
        transaction.execute(
            "REPLACE INTO recaps SELECT thread_id, seq, ?, ?, ? FROM messages WHERE id = ?",
            [history.summarised, history.opening, history.recap, last.id],
        )
        transaction.event("recap", {"messages": history.summarised, "text": history.recap}, last.thread_id)

    async def earlier(self, message: Message) -> Earlier | None:
        if (row := await self.row(message.id)) is None:
            return None
        # A caller that has only the record sends the text back with its secrets masked.
        if message.digest() not in (row["digest"], message_from(row).digest()):
            raise reused_id()
        answer = await self.row(row["answer_id"]) if row["answer_id"] else None
        return Earlier(message_from(row), message_from(answer) if answer else None, row["summary"])

    async def row(self, message_id: str) -> sqlite3.Row | None:
        rows = await self._record.rows("SELECT * FROM messages WHERE id = ?", [message_id])
        return rows[0] if rows else None

    async def require(self, message_id: str) -> sqlite3.Row:
        if (row := await self.row(message_id)) is None:
            raise NotFound("There is no message with that id. Take one from a thread.")
        return row

    async def replace_from(self, first: sqlite3.Row) -> None:
        """Keep a message and all after it from the agents. What they answered is open again."""
        where = [first["thread_id"], first["seq"]]
        later = "FROM messages WHERE thread_id = ?1 AND seq >= ?2"
        async with self.threads[first["thread_id"]], self._record.transaction() as transaction:
            transaction.execute(f"UPDATE messages SET replaced = 1 WHERE seq IN (SELECT seq {later})", where)
            transaction.execute(
                "UPDATE messages SET answer_id = NULL, summary = NULL "
                f"WHERE thread_id = ?1 AND seq < ?2 AND answer_id IN (SELECT id {later})",
                where,
            )
            transaction.execute("DELETE FROM recaps WHERE thread_id = ?1 AND last_seq >= ?2", where)
            transaction.event("replaced", {"messageId": first["id"]}, first["thread_id"])

    async def history(self, message: Message) -> History:
        """What an agent may see of the message's thread."""
        history, after = History(), 0
        for row in await self._record.rows("SELECT * FROM recaps WHERE thread_id = ?", [message.thread_id]):
            history = History(opening=row["opening"], recap=row["recap"], summarised=row["summarised"])
            after = row["last_seq"]
        seen = (
            "FROM messages m WHERE thread_id = ? AND seq > ? AND id != ? AND kind = 'said' AND NOT replaced"
        )
        where = [message.thread_id, after, message.id]
        latest = await self._record.rows(
            f"SELECT {MESSAGE_COLUMNS} {seen} ORDER BY seq DESC LIMIT {_HISTORY_MESSAGES}", where
        )
        size = 0
        for row in latest:
            size += len(row["content"]) + len(row["rest"])
            if size > _HISTORY_CHARACTERS:
                break
            history.messages.append(message_from(row))
        history.messages.reverse()
        if not len(history.messages) == len(latest) < _HISTORY_MESSAGES:
            [(count,)] = await self._record.rows(f"SELECT count(*) {seen}", where)
            history.omitted = count - len(history.messages)
        return history

    async def thread(self, thread_id: str) -> list[Message]:
        await self.require_thread(thread_id)
        sql = f"SELECT {MESSAGE_COLUMNS} FROM messages m WHERE thread_id = ? ORDER BY seq"
        return [shown(row) for row in await self._record.rows(sql, [thread_id])]

    async def require_thread(self, thread_id: str) -> None:
        if not await self._record.rows("SELECT 1 FROM messages WHERE thread_id = ? LIMIT 1", [thread_id]):
            raise no_thread()

    async def to_forget(self, agent_id: str, *, done: list[str]) -> list[str]:
        """Some deleted messages of which the agent may still have a copy, now that it has dropped `done`."""
        if done:
            async with self._record.transaction() as transaction:
                transaction.execute(
                    "DELETE FROM forgetting WHERE agent = ? AND message_id IN (SELECT value FROM json_each(?))",
                    [agent_id, json.dumps(done)],
                )
        sql = "SELECT message_id FROM forgetting WHERE agent = ? LIMIT 5000"
        return [message_id for (message_id,) in await self._record.rows(sql, [agent_id])]


def no_thread() -> NotFound:
    return NotFound("There is no thread with that id. `homecrew threads list` shows them.")


def shown(row: sqlite3.Row) -> Message:
    """A stored message as callers may see it."""
    return withheld(message_from(row)) if row["kind"] == "blocked" else message_from(row)
