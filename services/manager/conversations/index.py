"""Listing and searching threads.

The index follows the messages in batches and catches up before each read, so no exchange waits for it.
"""

import asyncio
import re
from contextlib import suppress
from typing import Self

from services.manager.recordings.record import Record, Transaction
from shared.database import THEM
from shared.errors import InvalidInput, Unavailable
from shared.events import Event
from shared.messages import Wire

_BATCH = 500
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: scripts in which a word need not end at a space.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff"
    "\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff]"
)
# The signs in C++ and C#, which the index would drop.
_SIGNS = re.compile(r"(?<=[A-Za-z])(?:\+\+|#)(?![A-Za-z])")
# A search's words keep those signs, and the vowel marks of Thai and its neighbours.
_WORDS = re.compile(
    r"[^\W_](?:[^\W_]|[\u0e31-\u0e4e\u0eb1-\u0ecd\u102b-\u103e\u17b4-\u17d3])*(?:(?:\+\+|#)(?![A-Za-z]))?"
)
_NEW = "FROM messages WHERE seq > (SELECT seq FROM indexed)"
_WORTH_READING = (
    "kind IN ('said', 'aside') AND NOT (sender = 'manager' AND json_extract(rest, '$.cue') NOT NULL)"
)
_CATCH_UP = (
    f"INSERT INTO search (rowid, content) SELECT seq, searchable(content) {_NEW} AND {_WORTH_READING}",
    f"""INSERT INTO threads (id, title_seq, messages, last_seq)
        SELECT thread_id, iif({_WORTH_READING}, seq, NULL), 1, seq {_NEW} ORDER BY seq
        ON CONFLICT (id) DO UPDATE
        SET title_seq = coalesce(title_seq, excluded.title_seq),
            messages = messages + 1, last_seq = excluded.last_seq""",
    "UPDATE indexed SET seq = (SELECT coalesce(max(seq), 0) FROM messages)",
)
_REMOVE = (
    # The index must be told of exactly the rows that it holds, and it has a size for each of those.
    f"""INSERT INTO search (search, rowid, content) SELECT 'delete', seq, searchable(content)
        FROM messages JOIN search_docsize held ON held.id = seq WHERE thread_id IN {THEM} ORDER BY seq""",
    f"DELETE FROM threads WHERE id IN {THEM}",
    # The numbers of the newest messages are given out again once those are gone.
    f"""UPDATE indexed SET seq = min(seq, coalesce(
        (SELECT seq FROM messages WHERE thread_id NOT IN {THEM} ORDER BY seq DESC LIMIT 1), 0))""",
)
_ABOUT = f"""t.id, t.messages, json_extract(l.rest, '$.timestamp') AS updated_at,
    coalesce((SELECT substr(content, 1, 100) FROM messages WHERE thread_id = t.id AND seq >= t.title_seq
    AND {_WORTH_READING} AND NOT replaced ORDER BY seq LIMIT 1), '') AS title"""
_SEARCH = f"""SELECT {_ABOUT}, m.content, max(m.seq) AS newest
    FROM (SELECT rowid FROM search(?) ORDER BY rowid DESC LIMIT ?) found
    JOIN messages m ON m.seq = found.rowid AND m.kind != 'blocked'
    JOIN threads t ON t.id = m.thread_id JOIN messages l ON l.seq = t.last_seq
    GROUP BY t.id ORDER BY newest DESC LIMIT ? OFFSET ?"""
# How many of the newest matching messages a search reads: few if those fill the page, and never all.
_NEWEST_MATCHES = (300, 5000)


def searchable(text: str) -> str:
    """The text as the index holds it. To change this takes a migration that empties the index."""
    if "#" in text or "++" in text:
        text = _SIGNS.sub(lambda signs: "sharp " if signs[0] == "#" else "plusplus ", text)
    return text if text.isascii() else _UNSPACED.sub(r" \g<0> ", text)


class ThreadInfo(Wire):
    id: str
    title: str
    messages: int
    updated_at: str
    match: str | None = None


class ThreadIndex:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._indexed_event = 0
        self._chore: asyncio.Task[None] | None = None
        record.listeners.append(self._hear)

    @classmethod
    async def of(cls, record: Record) -> Self:
        await record.database.define(searchable)
        return cls(record)

    async def latest(self, limit: int, offset: int) -> list[ThreadInfo]:
        await self._catch_up()
        rows = await self._record.rows(
            f"SELECT {_ABOUT} FROM threads t JOIN messages l ON l.seq = t.last_seq "
            "ORDER BY t.last_seq DESC LIMIT ? OFFSET ?",
            [limit, offset],
        )
        return [ThreadInfo(**row) for row in rows]

    async def search(self, query: str, limit: int, offset: int) -> list[ThreadInfo]:
        """Threads with a message that holds every word, newest match first. No word is search syntax.

        If there is none, the last word may still be being typed, and is taken as the start of one.
        """
        if not (words := _WORDS.findall(query)):
            raise InvalidInput("There is nothing to search for. Give at least one word or number.")
        await self._catch_up()
        terms = " AND ".join(map(_term, words))
        if not await self._record.rows("SELECT 1 FROM search(?) LIMIT 1", [terms]):
            terms = " AND ".join([*map(_term, words[:-1]), f'"{searchable(words[-1])}"*'])
        for depth in _NEWEST_MATCHES:
            if len(rows := await self._record.rows(_SEARCH, [terms, depth, limit, offset])) == limit:
                break
        return [ThreadInfo(**row, match=_around(row["content"], words[0])) for row in rows]

    def remove(self, transaction: Transaction, thread_ids: str) -> None:
        """Before the messages of these threads, given as a JSON list, are deleted."""
        for statement in _REMOVE:
            transaction.execute(statement, [thread_ids])

    def compact(self, transaction: Transaction) -> None:
        """Until this, the words of a removed message are only marked as gone."""
        transaction.execute("INSERT INTO search (search) VALUES ('optimize')")

    async def close(self) -> None:
        if self._chore:
            await self._chore

    def _hear(self, events: list[Event]) -> None:
        if events[-1].id - self._indexed_event >= _BATCH and (self._chore is None or self._chore.done()):
            self._chore = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        if (last := self._record.last_event) > self._indexed_event:
            # On a full disk, what is already indexed can still be read.
            with suppress(Unavailable):
                async with self._record.transaction() as transaction:
                    for statement in _CATCH_UP:
                        transaction.execute(statement)
                self._indexed_event = last


def _term(word: str) -> str:
    """C is not C++, but `count` is meant in `count++`."""
    forms = [word, f"{word}++", f"{word}#"] if len(word) > 1 and word.isascii() and word.isalpha() else [word]
    return "({})".format(" OR ".join(f'"{searchable(form)}"' for form in forms))


def _around(content: str, word: str) -> str:
    # The index matches other forms of a word too, and they share its beginning.
    found = re.search(re.escape(word[: max(4, len(word) - 3)]), content, re.I)
    start = max(0, found.start() - 40) if found else 0
    return " ".join(content[start : start + 140].split())
