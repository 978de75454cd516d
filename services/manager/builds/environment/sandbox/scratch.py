"""The throw-away folder that code runs in, so that it never touches the real project."""

import asyncio
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path


class Scratch:
    """Code can write inside the `writable` folders, and cannot replace them or see the rest of `root`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.project, self.temp, self.cache, self.reports = self.writable = [
            root / name for name in ("project", "tmp", "cache", "reports")
        ]


def read_plain(path: Path) -> bytes | None:
    """What a finished job left at `path`. A link, a pipe or a missing file gives None."""
    with suppress(OSError):
        return path.read_bytes() if path.resolve() == path and path.is_file() else None
    return None


@asynccontextmanager
async def scratch_folder(parent: Path | None = None, wait: bool = True) -> AsyncIterator[Scratch]:
    scratch = Scratch(Path(tempfile.mkdtemp(prefix="homecrew-", dir=parent)).resolve())
    try:
        empty(*scratch.writable)
        yield scratch
    finally:
        # Removing a large copy takes seconds, for which a build need not wait.
        removal = asyncio.get_running_loop().run_in_executor(None, remove, scratch.root)
        if wait:
            await asyncio.shield(removal)


def empty(*folders: Path) -> None:
    for folder in folders:
        remove(folder)
        folder.mkdir()


def remove(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
    # Code may leave locked or very deep folders, at which shutil.rmtree gives up. Neither follows links.
    if folder.exists() and subprocess.run(["/bin/rm", "-rf", folder], capture_output=True).returncode:
        subprocess.run(["/bin/chmod", "-R", "u+rwx", folder], capture_output=True)
        subprocess.run(["/bin/rm", "-rf", folder], capture_output=True)
