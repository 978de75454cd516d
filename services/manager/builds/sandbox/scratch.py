"""The throw-away folder that code runs in, so that it never touches the real project."""

import asyncio
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from shared.errors import InvalidInput, Unavailable

MOST_BYTES_LEFT = 10_000_000
MOST_FILES_LEFT = 1000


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
        except OSError, RuntimeError:  # RuntimeError is a loop of links
            return None


@dataclass
class Leftovers:
    """What runs have changed in their project and home folders, for the next to start from. No links."""

    written: dict[str, bytes] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    removed: set[str] = field(default_factory=set)

    def lay_out(self, scratch: Scratch, files: Mapping[str, str | bytes]) -> None:
        write_files(scratch.project, {name: files[name] for name in files if name not in self.removed})
        with suppress(OSError):
            for folder in self.folders:
                (scratch.root / folder).mkdir(parents=True, exist_ok=True)
        write_files(scratch.root, self.written)

    def collect(self, scratch: Scratch, files: Mapping[str, str | bytes]) -> None:
        self.removed = {
            name for name in files if scratch.read(scratch.project / name) != as_bytes(files[name])
        }
        given = {scratch.project / name for name in files.keys() - self.removed}
        given |= {folder for path in given for folder in path.parents}
        tops = (top for top in (scratch.project, scratch.temp) if not top.is_symlink())
        new = (path for top in tops for path in top.rglob("*") if path not in given and not path.is_symlink())
        self.written, self.folders, room = {}, set(), MOST_BYTES_LEFT
        with suppress(OSError, RecursionError):  # The code left locked or very deep folders.
            for path in islice(new, MOST_FILES_LEFT):
                name = str(path.relative_to(scratch.root))
                if path.is_dir():
                    self.folders.add(name)
                elif path.stat().st_size <= room and (content := scratch.read(path)) is not None:
                    self.written[name], room = content, room - len(content)


@asynccontextmanager
async def scratch_copy(
    files: Mapping[str, str | bytes], left: Leftovers | None = None
) -> AsyncIterator[Scratch]:
    """`left` is laid over `files`, and then takes in what this run changes."""
    scratch = Scratch(Path(tempfile.mkdtemp(prefix="homecrew-")).resolve())
    try:
        scratch.project.mkdir()
        scratch.temp.mkdir()
        (left or Leftovers()).lay_out(scratch, files)
        yield scratch
        if left:
            await asyncio.to_thread(left.collect, scratch, files)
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
    except OSError, RecursionError:
        # The code left locked or very deep folders. TemporaryDirectory would unlock them through links
        # before Python 3.11.8; these two commands follow none.
        subprocess.run(["chmod", "-R", "u+rwx", root], capture_output=True)
        subprocess.run(["rm", "-rf", root], capture_output=True)
