"""Saving one thread as a file of its own."""

import re
import secrets
from contextlib import suppress
from pathlib import Path

from services.manager.recordings.messages import no_thread
from services.manager.recordings.record import Record
from services.manager.recordings.textfiles import append
from shared.errors import Unavailable
from shared.events import entry_for
from shared.messages import now
from shared.moderation.secrets import mask
from shared.settings import Settings

TRANSCRIPTS = "recordings/custom-projects"


async def save_transcript(record: Record, settings: Settings, thread_id: str, title: str) -> Path:
    """Write the thread under `recordings/custom-projects/`, with a name that no other file has."""
    slug = re.sub(r"\W+", "-", mask(title).lower())[:40].strip("-") or "project"
    name = f"{slug}-{now().astimezone():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}.txt"
    path = settings.home / TRANSCRIPTS / name
    async with record.upkeep:
        if not (events := await record.events(thread_id=thread_id, limit=-1)):
            raise no_thread()
        try:
            append(path, "".join(map(entry_for, events)).encode())
        except OSError as error:
            with suppress(OSError):
                path.unlink()
            raise Unavailable(
                f"Cannot write {path}: {error.strerror}. The record still has the thread."
            ) from error
    return path
