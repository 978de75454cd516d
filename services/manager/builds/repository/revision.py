"""The code as a build or a round left it. It is read from git alone, so no path or link leads elsewhere."""

import asyncio
import io
import mimetypes
import time
import zipfile
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from services.manager.builds.repository.history import History
from services.manager.builds.repository.settings import SETTINGS_FOLDER
from shared.builds import Change, File
from shared.errors import Failed, NotFound

LONGEST_PATCH = 1_000_000
# Python's own table, which no file or registry of the machine changes.
_TYPES = mimetypes.MimeTypes()


class _Blob(NamedTuple):
    id: str
    size: int
    is_program: bool


def media_type(path: str) -> str:
    return _TYPES.guess_type(f"/{path}")[0] or "text/plain"


@dataclass(frozen=True)
class Revision:
    name: str
    history: History
    # Before and after. Empty for a build that stopped before it touched the project.
    _commits: tuple[str, ...]
    _before: dict[str, _Blob]
    _after: dict[str, _Blob]

    @classmethod
    async def of(cls, name: str, history: History, before: str | None, after: str | None) -> Self:
        if not (before and after):
            return cls(name, history, (), {}, {})
        try:
            return cls(
                name, history, (before, after), await _blobs(history, before), await _blobs(history, after)
            )
        except Failed as error:
            raise NotFound(f"The history of {name} no longer holds that build. Build it again.") from error

    @property
    def commit(self) -> str | None:
        return self._commits[-1] if self._commits else None

    def listing(self) -> list[File]:
        return [
            File(path=path, size=blob.size, change=self._change(path)) for path, blob in self._after.items()
        ]

    async def read(self, path: str) -> bytes:
        if path not in self._after:
            raise NotFound("That build left no such file. Its `files` call lists them.")
        return await self.history.git.run("cat-file", "blob", self._after[path].id)

    async def changes(self) -> list[Change]:
        return [
            Change(path=path, change=change, patch=await self._patch(path))
            for path in sorted({*self._before, *self._after})
            if (change := self._change(path) if path in self._after else "removed")
        ]

    async def zipped(self) -> bytes:
        if not self._after:
            raise NotFound("That build has written nothing. There is nothing to download.")
        return await asyncio.to_thread(self._zipped)

    def _change(self, path: str) -> Literal["added", "changed"] | None:
        if path not in self._before:
            return "added"
        return "changed" if self._before[path].id != self._after[path].id else None

    async def _patch(self, path: str) -> str | None:
        patch = await self.history.patch(self._commits[0], self._commits[1], "--", path)
        if len(patch) > LONGEST_PATCH or b"\nBinary files " in patch:
            return None
        return b"".join(patch.partition(b"\n@@")[1:]).decode(errors="replace").lstrip("\n")

    def _zipped(self) -> bytes:
        packed = io.BytesIO()
        with History(self.history.directory) as history, zipfile.ZipFile(packed, "w") as archive:
            for path, blob in sorted(self._after.items()):
                entry = zipfile.ZipInfo(f"{self.name}/{path}", time.localtime()[:6])
                entry.external_attr = (0o100755 if blob.is_program else 0o100644) << 16
                archive.writestr(entry, history.blob(blob.id), zipfile.ZIP_DEFLATED)
        return packed.getvalue()


async def _blobs(history: History, commit: str) -> dict[str, _Blob]:
    """The regular files. A name that is not UTF-8 is listed with replacement characters."""
    listed = await history.git.run("ls-tree", "-r", "-z", "--long", commit)
    blobs = {}
    for entry in filter(None, listed.decode(errors="replace").split("\0")):
        facts, _, path = entry.partition("\t")
        mode, _, name, size = facts.split()
        if mode.startswith("100") and not path.startswith(f"{SETTINGS_FOLDER}/"):
            blobs[path] = _Blob(name, int(size) if size.isdigit() else 0, mode == "100755")
    return blobs
