"""The daily recordings and the flagged log: text files that follow the record."""

import asyncio
import json
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Self

from services.manager.recordings import textfiles
from services.manager.recordings.record import Record
from services.manager.recordings.transcripts import TRANSCRIPTS
from shared.errors import Unavailable
from shared.events import Event, entry_for
from shared.settings import Settings

log = logging.getLogger(__name__)
_DAYS = "recordings/conversation-*.txt"
# After a crash, at most about this many events are compared with the ends of the files.
_SAVE_EVERY = 500


class Mirror:
    def __init__(self, record: Record, settings: Settings) -> None:
        self._record = record
        self._settings = settings
        self._written = self._saved = 0
        self._unflushed: set[Path] = set()
        self._in_step = False
        self._working = asyncio.Lock()
        self._chore: asyncio.Task[None] | None = None
        # Why the files are behind the record, if they are.
        self.problem: str | None = None

    @classmethod
    @asynccontextmanager
    async def following(cls, record: Record, settings: Settings) -> AsyncIterator[Self]:
        mirror = cls(record, settings)
        [(mirror._saved,)] = await record.rows("SELECT event_id FROM mirrored")
        mirror._written = mirror._saved
        # The files are ahead of a record that was restored or begun afresh, and their ids are taken.
        with suppress(OSError):
            newest = [*sorted(settings.home.glob(_DAYS))[-1:], settings.flagged_log_path]
            if (last := max(map(textfiles.last_event_in, newest))) and not record.last_event:
                log.warning(
                    "The record is empty, yet there are recordings. If it was lost, restore a backup."
                )
            await record.skip_past(last)
        await mirror._catch_up()
        record.listeners.append(mirror._hear)
        try:
            yield mirror
        finally:
            if mirror._chore:
                await mirror._chore
            await mirror._catch_up()

    async def erase(self, threads: Mapping[str, int]) -> None:
        """Take each thread's entries, up to the event given for it, out of these files and the transcripts."""

        def from_every_file() -> None:
            home = self._settings.home
            for path in [
                *home.glob(_DAYS),
                *home.glob(f"{TRANSCRIPTS}/*.txt"),
                self._settings.flagged_log_path,
            ]:
                try:
                    textfiles.erase(path, threads)
                except OSError as error:
                    raise Unavailable(f"Cannot rewrite {path}: {error.strerror}.") from error

        try:
            async with self._working:
                self._in_step = False  # What happens meanwhile is filled in afterwards.
                await asyncio.to_thread(from_every_file)
        finally:
            await self._catch_up()

    def _hear(self, events: list[Event]) -> None:
        if self._in_step:
            self._write([event for event in events if event.id > self._written])
        due = not self._in_step or self._written - self._saved >= _SAVE_EVERY
        if due and (self._chore is None or self._chore.done()):
            self._chore = asyncio.create_task(self._catch_up())

    async def _catch_up(self) -> None:
        """Write what a crash or a full disk left out, then note how far the files go."""
        async with self._working:
            with suppress(Unavailable, OSError):
                while not self._in_step and self._written < (known := self._record.last_event):
                    if not (events := await self._record.events(after=self._written, limit=_SAVE_EVERY)):
                        self._written = known
                    elif not self._write(events):
                        return
                self._in_step = True
                if self._written > self._saved:
                    self._saved, paths, self._unflushed = self._written, self._unflushed, set()
                    await asyncio.to_thread(textfiles.flush, paths | {path.parent for path in paths})
                    async with self._record.transaction() as transaction:
                        transaction.execute("UPDATE mirrored SET event_id = ?", [self._saved])

    def _write(self, events: list[Event]) -> bool:
        texts: dict[Path, dict[int, bytes]] = defaultdict(dict)
        for event in events:
            day = self._settings.home / _DAYS.replace("*", f"{event.at.astimezone():%Y-%m-%d}")
            texts[day][event.id] = entry_for(event).encode()
            if event.kind == "flag":
                texts[self._settings.flagged_log_path][event.id] = _flag_line(event).encode()
        self._unflushed.update(texts)
        try:
            for path, entries in texts.items():
                new = b"".join(entries.values()) if self._in_step else textfiles.missing_from(path, entries)
                textfiles.append(path, new)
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
