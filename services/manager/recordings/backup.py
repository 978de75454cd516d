"""A copy of the record, taken while the team runs."""

import os
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from services.manager.recordings.record import Record


async def backup(record: Record) -> tuple[int, Iterator[bytes]]:
    """The size and the bytes of an SQLite file that can stand in for the record."""
    async with record.upkeep:
        drop_drafts(record)
        try:
            # Wherever it is restored, the text files are filled in from its first event.
            await record.database.copy_to(
                draft := record.folder / "backup.draft", "UPDATE mirrored SET event_id = 0"
            )
            file = draft.open("rb")
        finally:
            drop_drafts(record)
    return os.fstat(file.fileno()).st_size, _pieces(file)


def drop_drafts(record: Record) -> None:
    """A crash during a backup leaves its draft behind."""
    for path in record.folder.glob("backup.draft*"):
        path.unlink()


def _pieces(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, 2**20), b"")
