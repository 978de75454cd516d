"""Phrases that the operator has allowed while the team runs."""

from typing import Self

from services.manager.recordings.record import Record
from shared.errors import NotFound
from shared.moderation.words import WordList


class AllowList:
    def __init__(self, record: Record, words: WordList) -> None:
        self._record = record
        self._words = words

    @classmethod
    async def load(cls, record: Record, words: WordList) -> Self:
        allowed = cls(record, words)
        await allowed._refresh()
        return allowed

    @property
    def phrases(self) -> list[str]:
        return self._words.also_allowed

    async def add(self, phrase: str) -> None:
        await self._change("INSERT OR IGNORE INTO allowed VALUES (?)", phrase, "allowed")

    async def remove(self, phrase: str) -> None:
        if phrase not in self.phrases:
            raise NotFound("That phrase is not on the list. One that policy.toml allows is removed there.")
        await self._change("DELETE FROM allowed WHERE phrase = ?", phrase, "disallowed")

    async def _change(self, sql: str, phrase: str, event: str) -> None:
        async with self._record.transaction() as transaction:
            transaction.execute(sql, [phrase])
            transaction.event(event, {})  # No deletion would reach the phrase in an event that has no thread.
        await self._refresh()

    async def _refresh(self) -> None:
        self._words.allow(
            [phrase for (phrase,) in await self._record.rows("SELECT * FROM allowed ORDER BY rowid")]
        )
