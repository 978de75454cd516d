"""Showing a reply while it is written, in pieces that moderation has passed."""

import asyncio
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from services.manager.moderation.moderator import Moderator
from shared.models.chat import OnText
from shared.moderation.secrets import mask

# Hears what happens during a call: the kind of event, and its data.
Watcher = Callable[[str, dict[str, Any]], None]

_WHOLE = re.compile(r".*(?:[.!?]\s|[\n\u3002\uff01\uff1f])", re.S)
# Each piece is checked with this much of what came before, since abuse can straddle two.
_OVERLAP = 200


@asynccontextmanager
async def moderated_pieces(moderator: Moderator, watch: Watcher | None) -> AsyncIterator[OnText | None]:
    """Pass on whole sentences and lines. At the first doubt the rest waits for the verdict on the full reply."""
    if watch is None:
        yield None
        return
    heard: asyncio.Queue[str] = asyncio.Queue()

    async def show() -> None:
        before = pending = ""
        while True:
            pending += await heard.get()
            while not heard.empty():
                pending += heard.get_nowait()
            if whole := _WHOLE.match(pending):
                piece, pending = whole[0], pending[whole.end() :]
                text = before + piece
                verdict = await moderator.check(text, judge=False)
                if (
                    verdict.flagged
                    or verdict.review
                    or verdict.skipped
                    or mask(text) != text
                    or "PRIVATE KEY" in text
                ):
                    return
                watch("piece", {"text": piece})
                # From a word's start, so that the end of a harmless word is not read as another.
                before = text if len(text) <= _OVERLAP else text[-_OVERLAP:].partition(" ")[2]

    showing = asyncio.create_task(show())
    try:
        yield heard.put_nowait
    finally:
        showing.cancel()
