"""Whether some command is fetching a model into a cache folder, so that the manager can say so."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_MARK = "downloading.lock"


@contextmanager
def downloading(cache: Path) -> Iterator[None]:
    """Any number of commands may hold the mark, and the system takes it from one that dies."""
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / _MARK).open("a+") as mark:
        fcntl.flock(mark, fcntl.LOCK_SH)
        yield


def is_downloading(cache: Path) -> bool:
    try:
        with (cache / _MARK).open("r+") as mark:
            fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
