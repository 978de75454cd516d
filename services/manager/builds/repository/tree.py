"""One version of the code: a commit on disk, and the few files that differ from it."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

from services.manager.builds.repository.git import Entry
from services.manager.builds.repository.history import Changes, History
from services.manager.builds.repository.text import as_text, rewritten

_NOT_TEXT = re.compile("[\ud800-\udfff]")


class Match(NamedTuple):
    path: str
    line: int
    text: str


@dataclass(frozen=True, eq=False)
class Tree:
    """It never changes, and it holds only what a model may see. Links are never followed."""

    history: History
    base: str
    entries: Mapping[str, Entry]
    # None for a file that is removed.
    changes: Changes = field(default_factory=dict)

    @classmethod
    async def at(cls, history: History, commit: str) -> Self:
        return cls(history, commit, await history.git.entries(commit))

    @cached_property
    def names(self) -> list[str]:
        """The regular files, but for those whose names are not text."""
        kept = (
            path
            for path, entry in self.entries.items()
            if entry.is_file and not _NOT_TEXT.search(path) and path not in self.changes
        )
        return sorted([*kept, *(path for path, content in self.changes.items() if content is not None)])

    @cached_property
    def key(self) -> str:
        """The same for the same changes."""
        return hashlib.sha256(repr(sorted(self.changes.items())).encode()).hexdigest()[:16]

    @property
    def original(self) -> Self:
        return replace(self, changes={})

    def __contains__(self, path: str) -> bool:
        if path in self.changes:
            return self.changes[path] is not None
        return path in self.entries and self.entries[path].is_file

    def read(self, path: str) -> bytes | None:
        return self.changes[path] if path in self.changes else self._committed(path)

    def text(self, path: str) -> str | None:
        """None for a file that is absent or binary."""
        content = self.read(path)
        return None if content is None else as_text(content)

    def with_files(self, files: Changes) -> Self:
        changes = {
            path: new for path, new in {**self.changes, **files}.items() if new != self._committed(path)
        }
        return replace(self, changes=changes)

    def with_texts(self, texts: Mapping[str, str]) -> Self:
        """Raises UnicodeEncodeError for a character that a file's encoding lacks."""
        # Against the original, so that a line which is changed back gets its own bytes back.
        return self.with_files({path: rewritten(self._committed(path) or b"", texts[path]) for path in texts})

    async def commit(self, message: str = "Draft") -> str:
        return await self.history.commit(self.base, self.changes, message) if self.changes else self.base

    async def diff(self) -> str:
        """From the original, for a model or a person to read."""
        patch = await self.history.patch(self.base, await self.commit(), "--no-prefix")
        lines = patch.decode(errors="replace").replace("\r\n", "\n").split("\n")
        return "\n".join(line for line in lines if not line.startswith(("diff --git ", "index ")))

    async def search(self, pattern: str, *options: str, under: str = "") -> list[Match]:
        """`options` are those of `git grep`, such as -E, -F or -w."""
        commit = await self.commit()
        command = ("grep", "-I", "-n", "-z", *options, "-e", pattern, commit, "--", under or ".")
        rows = (row.split(b"\0", 2) for row in (await self.history.git.run(*command, ok=(0, 1))).split(b"\n"))
        return [
            Match(
                row[0].decode(errors="replace").removeprefix(f"{commit}:"),
                int(row[1]),
                (as_text(row[2]) or "").rstrip(),
            )
            for row in rows
            if len(row) == 3
        ]

    def _committed(self, path: str) -> bytes | None:
        entry = self.entries.get(path)
        return self.history.blob(entry.id) if entry and entry.is_file else None
