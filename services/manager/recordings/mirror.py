"""The daily recordings and the flagged log: text files that follow the record."""

import asyncio
import json
import logging
import os
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Self

from services.manager.recordings.record import Record
from shared.errors import Unavailable
from shared.events import Event, entry_for
from shared.settings import Settings

log = logging.getLogger(__name__)
# After a crash, at most about this many events are compared with the ends of the files.
_SAVE_EVERY = 500


class Mirror:
    def __init__(self, record: Record, settings: Settings) -> None:
        self._record = record
        self._settings = settings
        self._written = self._saved = 0
        self._in_step = False
        self._chore: asyncio.Task[None] | None = None
        # Why the files are behind the record, if they are.
        self.problem: str | None = None

    @classmethod
    @asynccontextmanager
    async def following(cls, record: Record, settings: Settings) -> AsyncIterator[Self]:
        mirror = cls(record, settings)
        [(mirror._saved,)] = await record.rows("SELECT event_id FROM mirrored")
        mirror._written = mirror._saved
        await mirror._catch_up()
        record.listeners.append(mirror._hear)
        try:
            yield mirror
        finally:
            if mirror._chore:
                await mirror._chore
            await mirror._catch_up()

    def _hear(self, events: list[Event]) -> None:
        if self._in_step:
            self._write([event for event in events if event.id > self._written])
        due = not self._in_step or self._written - self._saved >= _SAVE_EVERY
        if due and (self._chore is None or self._chore.done()):
            self._chore = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        """Write what a crash or a full disk left out, then note how far the files go."""
        with suppress(Unavailable):
            while not self._in_step and self._written < self._record.last_event:
                events = await self._record.events(after=self._written, limit=4 * _SAVE_EVERY)
                if not events:
                    break
                if not self._write(events):
                    return
            self._in_step = True
            if self._written > self._saved:
                self._saved = self._written
                async with self._record.transaction() as transaction:
                    transaction.execute("UPDATE mirrored SET event_id = ?", [self._saved])

    def _write(self, events: list[Event]) -> bool:
        texts: dict[Path, list[str]] = defaultdict(list)
        for event in events:
            day = self._settings.home / "recordings" / f"conversation-{event.at.astimezone():%Y-%m-%d}.txt"
            texts[day].append(entry_for(event))
            if event.kind == "flag":
                texts[self._settings.flagged_log_path].append(_flag_line(event))
        try:
            for path, entries in texts.items():
                text = "".join(entries).encode()
                _append(path, text if self._in_step else _missing_from(path, text))
        except OSError as error:
            if self.problem is None:
                log.error("Cannot write %s: %s. It is filled in from the record later.", path, error.strerror)
            self._in_step, self.problem = False, f"Cannot write {path}: {error.strerror}."
            return False
        self._written, self.problem = events[-1].id if events else self._written, None
        return True


def _flag_line(event: Event) -> str:
    message = event.message.model_dump(mode="json", exclude_none=True) if event.message else {}
    # ASCII escapes keep control codes and line separators out of the file.
    return json.dumps({"event": event.id, "flaggedAt": event.at.isoformat(), **event.data, **message}) + "\n"


def _append(path: Path, text: bytes) -> None:
    # Opened each time, so that a file which was moved or deleted is simply begun again.
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)


def _missing_from(path: Path, text: bytes) -> bytes:
    """The part of `text` that the file does not already end with."""
    if not path.exists():
        return text
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - len(text)))
        tail = file.read()
    start = tail.find(text[: text.index(b"\n")])
    if start < 0:
        start = tail.rfind(b"\n") + 1  # At most the beginning of the first line is there.
    return text[len(tail) - start :] if text.startswith(tail[start:]) else b"\n" + text
