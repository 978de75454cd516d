"""One set-up at a time in a cache folder."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from client.locks import held
from client.setup.progress import Reporter
from shared.downloads import downloading
from shared.errors import HomecrewError


@asynccontextmanager
async def set_up_lock(cache: Path, reporter: Reporter) -> AsyncIterator[None]:
    """Disk errors under the lock become one line."""
    notice = "Waiting for another Homecrew command to finish its set-up."
    try:
        async with held(cache / "set-up.lock", on_wait=lambda: reporter.say(notice)):
            with downloading(cache):
                yield
    except OSError as error:
        raise HomecrewError(
            f"Set-up stopped at {error.filename or cache}: {error.strerror or error}. "
            "Check the free space and permissions there, then run this again."
        ) from error
