"""The throw-away folder that code runs in, so that it never touches the real project."""

import asyncio
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from shared.errors import InvalidInput, Unavailable


@dataclass(frozen=True)
class Scratch:
    root: Path

    @property
    def project(self) -> Path:
        return self.root / "project"

    @property
    def temp(self) -> Path:
        return self.root / "tmp"

    def read(self, path: Path) -> bytes | None:
        """What a finished job left at `path`. A link, a pipe or a missing file gives None."""
        try:
            return path.read_bytes() if path.resolve() == path and path.is_file() else None
        except (OSError, RuntimeError):  # RuntimeError is a loop of links
            return None


@asynccontextmanager
async def scratch_copy(files: Mapping[str, str | bytes]) -> AsyncIterator[Scratch]:
    scratch = Scratch(Path(tempfile.mkdtemp(prefix="homecrew-")).resolve())
    try:
        scratch.project.mkdir()
        scratch.temp.mkdir()
        write_files(scratch.project, files)
        yield scratch
    finally:
        await asyncio.shield(asyncio.to_thread(_remove, scratch.root))


def as_bytes(content: str | bytes) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content


def write_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    for name, content in files.items():
        if "\0" in name or {"", ".", ".."} & set(name.split("/")):
            raise InvalidInput(f"{name!r} is not a file in the project. Use a name such as src/app.py.")
        try:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(as_bytes(content))
        except OSError as error:
            raise Unavailable(
                f"Cannot copy {name!r} to the temporary folder: {error.strerror}. "
                "Check the file's name and the free space."
            ) from error


def _remove(root: Path) -> None:
    try:
        shutil.rmtree(root)
    except (OSError, RecursionError):
        # The code left locked or very deep folders. TemporaryDirectory would unlock them through links
        # before Python 3.11.8; these two commands follow none.
        subprocess.run(["chmod", "-R", "u+rwx", root], capture_output=True)
        subprocess.run(["rm", "-rf", root], capture_output=True)
