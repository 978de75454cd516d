"""A build's own git repository. It borrows the owner's objects, and holds the snapshot and every round."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self

from services.manager.builds.repository.git import FILE_MODE, TEAM, Git, listed
from shared.errors import NotFound

Changes = Mapping[str, bytes | None]
# Files are stored and written as they are, whatever a .gitattributes says.
_RAW = "* -text -eol -filter -ident -working-tree-encoding -export-ignore -export-subst !diff\n"


class FileChange(NamedTuple):
    before: bytes | None
    after: bytes | None
    # For a file that is not there yet.
    mode: str


class History:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.git = Git(directory, directory)
        self._reader: subprocess.Popen[bytes] | None = None
        self._reading = threading.Lock()

    async def create(self, borrowed: Iterable[Path] = (), object_format: str = "sha1") -> Self:
        """`borrowed` are folders of objects that it may read."""
        self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        await self.git.run("init", "--quiet", "--template=", f"--object-format={object_format}")
        (self.directory / "objects/info/alternates").write_bytes(
            b"".join(os.fsencode(f"{one}\n") for one in borrowed)
        )
        (self.directory / "info").mkdir(exist_ok=True)
        (self.directory / "info/attributes").write_text(_RAW)
        return self

    @property
    def exists(self) -> bool:
        return (self.directory / "info/attributes").exists()

    async def snapshot(self, folder: Path, paths: Collection[str]) -> str:
        """A commit of these files as they are. The folder is only read."""
        git = Git(folder, self.directory)
        with _index() as index:
            await git.run(
                "update-index",
                "--add",
                "--remove",
                "-z",
                "--stdin",
                stdin=listed(paths),
                GIT_INDEX_FILE=index,
            )
            return await git.text(
                "commit-tree", await git.text("write-tree", GIT_INDEX_FILE=index), "-m", "Snapshot"
            )

    async def commit(self, parent: str, changes: Changes, message: str) -> str:
        return await commit_on(self.git, parent, changes, message)

    async def changes(self, before: str, after: str) -> dict[str, FileChange]:
        rows = await self.git.names("diff-tree", "-r", "-z", "--no-renames", before, after)
        found = {}
        for facts, path in zip(rows[::2], rows[1::2], strict=True):
            old, new = (self.blob(name) if name.strip("0") else None for name in facts.split()[2:4])
            found[path] = FileChange(old, new, facts.split()[1])
        return found

    async def patch(self, before: str, after: str, *options: str) -> bytes:
        return await self.git.run("diff-tree", "-p", before, after, *options)

    async def keep(self, before: str, after: str) -> None:
        """Copy what a diff needs from the borrowed objects, which the owner's git may one day prune."""
        rows = await self.git.names("diff-tree", "-r", "-t", "-z", "--no-renames", before, after)
        names = {name for facts in rows[::2] for name in facts.split()[2:4] if name.strip("0")}
        names.update((await self.git.text("rev-parse", f"{before}^{{tree}}", f"{after}^{{tree}}")).split())
        await self.git.run(
            "pack-objects", "--quiet", "objects/pack/pack", stdin="\n".join([*names, ""]).encode()
        )

    def blob(self, name: str) -> bytes:
        """From one git that stays open, since a search reads hundreds."""
        with self._reading:
            self._reader = self._reader or subprocess.Popen(
                [*self.git.command, "cat-file", "--batch"],
                cwd=self.directory,
                env=self.git.environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            assert self._reader.stdin
            assert self._reader.stdout
            self._reader.stdin.write(f"{name}\n".encode())
            self._reader.stdin.flush()
            size = self._reader.stdout.readline().rpartition(b" ")[2].strip()
            if not size.isdigit():
                raise NotFound("The repository's history no longer holds that build. Build it again.")
            return self._reader.stdout.read(int(size) + 1)[:-1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if reader := self._reader:
            self._reader = None
            reader.communicate()


async def commit_on(
    git: Git,
    parent: str,
    changes: Changes,
    message: str,
    author: str = TEAM,
    modes: Mapping[str, str] | None = None,
) -> str:
    """A commit on no branch, made without the repository's index or files. Modes stay. `parent` may be empty."""
    rows = await git.names("ls-tree", "-z", parent, "--", *changes) if parent and changes else []
    modes = {row.partition("\t")[2]: row[:6] for row in rows} | dict(modes or {})
    entries = []
    for path, content in sorted(changes.items(), key=lambda change: change[1] is not None):
        mode = "0" if content is None else modes.get(path, FILE_MODE)
        entries.append(f"{mode} {await git.store(content or b'')}\t{path}")
    with _index() as index:
        await git.run("read-tree", parent or "--empty", GIT_INDEX_FILE=index)
        await git.run("update-index", "-z", "--index-info", stdin=listed(entries), GIT_INDEX_FILE=index)
        tree = await git.text("write-tree", "--missing-ok", GIT_INDEX_FILE=index)
    parents = ["-p", parent] if parent else []
    return await git.text(
        "commit-tree", tree, *parents, stdin=f"{message}\n".encode(), GIT_AUTHOR_NAME=author
    )


@contextmanager
def _index() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        yield f"{folder}/index"
