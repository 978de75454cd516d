"""One set-up at a time in a cache folder."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from client.setup.progress import Reporter
from shared.downloads import downloading
from shared.errors import HomecrewError


@asynccontextmanager
async def set_up_lock(cache: Path, reporter: Reporter) -> AsyncIterator[None]:
    """The system releases the lock when its holder dies. Disk errors under it become one line."""
    from filelock import AsyncFileLock, Timeout

    try:
        cache.mkdir(parents=True, exist_ok=True)
        lock = AsyncFileLock(cache / "set-up.lock", run_in_executor=False)
        try:
            await lock.acquire(blocking=False)
        except Timeout:
            reporter.say("Waiting for another Homecrew command to finish its set-up.")
            await lock.acquire(poll_interval=0.5)
        try:
            with downloading(cache):
                yield
        finally:
            await lock.release()
    except OSError as error:
        raise HomecrewError(
            f"Set-up stopped at {error.filename or cache}: {error.strerror or error}. "
            "Check the free space and permissions there, then run this again."
        ) from error
