"""Saving one thread as a file of its own."""

import re
import secrets
from pathlib import Path

from services.manager.recordings.record import Record
from shared.errors import Unavailable
from shared.events import entry_for
from shared.messages import now
from shared.moderation.secrets import mask
from shared.settings import Settings


async def save_transcript(record: Record, settings: Settings, thread_id: str, title: str) -> Path:
    """Write the thread under `recordings/custom-projects/`, with a name that no other file has."""
    events = await record.events(thread_id=thread_id, limit=-1)
    slug = re.sub(r"\W+", "-", mask(title).lower())[:40].strip("-") or "project"
    name = f"{slug}-{now().astimezone():%Y%m%d-%H%M%S}-{secrets.token_hex(3)}.txt"
    path = settings.home / "recordings" / "custom-projects" / name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600, exist_ok=False)
        path.write_text("".join(map(entry_for, events)), encoding="utf-8")
    except OSError as error:
        raise Unavailable(
            f"Cannot write {path}: {error.strerror}. The record still has the thread."
        ) from error
    return path
