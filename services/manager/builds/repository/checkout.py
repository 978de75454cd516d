"""The owner's working tree. Only `apply` and `advance` write to it."""

import asyncio
import itertools
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

from services.manager.builds.repository.git import PROGRAM_MODE, Git, listed
from services.manager.builds.repository.history import FileChange, History, commit_on
from services.manager.builds.repository.private import holds_secret
from shared.errors import Conflict, Failed, InvalidInput, TooLarge, Unavailable
from shared.text import one_line

MOST_FILES = 300_000
MOST_BYTES = 4 * 2**30
LARGEST_UNTRACKED = 50 * 2**20
_SUBMODULE = "160000"
_UNFINISHED = ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply")
Difference = Mapping[str, FileChange]


@dataclass
class Listing:
    # What the team sees: tracked files as they are now, and untracked ones that are neither ignored nor secret.
    visible: list[str] = field(default_factory=list)
    hidden: list[str] = field(default_factory=list)
    # Submodules and other repositories inside this one, each with a final /.
    nested: list[str] = field(default_factory=list)


class Step(NamedTuple):
    difference: Difference
    message: str
    author: str


class Checkout:
    def __init__(self, folder: Path, directory: Path | None = None) -> None:
        self.folder = folder
        self.git = Git(folder, directory, as_user=True)

    @classmethod
    async def around(cls, path: Path) -> Self:
        """The repository that holds this folder."""
        require_git()
        if not path.is_dir():
            raise InvalidInput(f"{one_line(str(path))} is not a folder. Name a git repository.")
        try:
            top = await Git(path, as_user=True).run(
                "rev-parse", "--show-toplevel", GIT_CEILING_DIRECTORIES="", stdin=b"", ok=(0,)
            )
        except Failed as error:
            cause = str(error).partition("fatal: ")[2].removesuffix(" Put that right, then resume.")
            raise InvalidInput(
                f"{one_line(str(path))} is not a git repository that can be used: {cause}"
            ) from error
        return cls(Path(os.fsdecode(top.removesuffix(b"\n"))))

    async def history(self, directory: Path) -> History:
        """A history in `directory` that borrows this repository's objects."""
        facts = await self.git.text("rev-parse", "--show-object-format", "--git-path", "objects")
        object_format, _, objects = facts.partition("\n")
        return await History(directory).create([self.folder / objects], object_format)

    async def names(self) -> list[str]:
        """Enough to tell the toolchain by, with no file opened."""
        return await self.git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")

    async def listing(self) -> Listing:
        others = ("ls-files", "-z", "--others", "--exclude-standard")
        staged, untracked, ignored = await asyncio.gather(
            self.git.names("ls-files", "-z", "--stage"),
            self.git.names(*others),
            self.git.names(*others, "--ignored", "--directory"),
        )
        if len(staged) + len(untracked) > MOST_FILES:
            raise TooLarge(
                f"{self.folder} has over {MOST_FILES:,} files. List what is not source in .gitignore."
            )
        nested = [row.partition("\t")[2] + "/" for row in staged if row.startswith(_SUBMODULE)]
        nested = list(dict.fromkeys(nested + [path for path in untracked if path.endswith("/")]))
        tracked = dict.fromkeys(row.partition("\t")[2] for row in staged)
        found = await asyncio.to_thread(self._sorted_out, tracked, untracked)
        found.hidden += ignored
        found.nested = nested
        for prefix in nested:
            inner = self.folder / prefix
            if inner.resolve() == inner and (inner / ".git").exists():
                listing = await Checkout(inner).listing()
                found.visible += [prefix + path for path in listing.visible]
                found.hidden += [prefix + path for path in listing.hidden]
        return found

    def _sorted_out(self, tracked: Iterable[str], untracked: Sequence[str]) -> Listing:
        found, total, top, is_new = Listing(), 0, str(self.folder), set(untracked)

        @cache
        def is_own(folder: str) -> bool:
            return not folder or (is_own(folder.rpartition("/")[0]) and not Path(top, folder).is_symlink())

        for path in (*tracked, *untracked):
            with suppress(FileNotFoundError, NotADirectoryError):  # The owner has removed it.
                facts = os.lstat(f"{top}/{path}")
                if stat.S_IFMT(facts.st_mode) not in (stat.S_IFREG, stat.S_IFLNK) or not is_own(
                    path.rpartition("/")[0]
                ):
                    continue
                if path in is_new and (facts.st_size > LARGEST_UNTRACKED or holds_secret(self.folder, path)):
                    found.hidden.append(path)
                else:
                    found.visible.append(path)
                    total += facts.st_size
        if total > MOST_BYTES:
            raise TooLarge(
                f"{self.folder} holds over {MOST_BYTES >> 30} GiB. List what is not source in .gitignore."
            )
        return found

    async def commit(self, parent: str, steps: Iterable[Step]) -> str | None:
        """The steps as commits on top of `parent`. None where they cannot be told apart from uncommitted work."""
        for step in steps:
            entries = (
                await self.git.names("ls-tree", "-z", parent, "--", *step.difference)
                if parent and step.difference
                else []
            )
            blobs = {path: facts.split()[2] for facts, _, path in (row.partition("\t") for row in entries)}
            files = {}
            for path, (before, after, _) in step.difference.items():
                committed = await self.git.run("cat-file", "blob", blobs[path]) if path in blobs else None
                if committed and before and b"\r\n" in before and b"\r\n" not in committed:
                    # Git gave the working tree its line ends.
                    before, after = (one and one.replace(b"\r\n", b"\n") for one in (before, after))
                is_clean, content = await self._merged(committed, before, after)
                if not is_clean:
                    return None
                if content != committed:
                    files[path] = content
            if files:
                modes = {path: step.difference[path].mode for path in files if path not in blobs}
                parent = await commit_on(self.git, parent, files, step.message, step.author, modes)
        return parent

    async def branch(self, name: str, commit: str) -> str:
        """A new branch, with a number after its name if that is taken."""
        taken = (await self.git.text("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads/")).split(
            "\n"
        )
        names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        name = next(one for one in names if one not in taken)
        await self.git.run("update-ref", f"refs/heads/{name}", commit, "")
        return name

    async def apply(self, difference: Difference) -> None:
        """All of it, beside the owner's edits, or none."""
        files, conflicts = {}, []
        for path, (before, after, _) in difference.items():
            file = self.folder / path
            is_blocked = file.resolve() != file or file.is_dir() or any(map(Path.is_file, file.parents))
            present = file.read_bytes() if file.is_file() and not is_blocked else None
            is_clean, content = await self._merged(present, before, after)
            if is_blocked or not is_clean:
                conflicts.append(one_line(path))
            elif content != present:
                files[file] = content
        if conflicts:
            raise Conflict(
                f"Nothing was changed, since your edits conflict with it in: {', '.join(conflicts)}. "
                "Set them aside and try again, or merge `homecrew builds diff` by hand."
            )
        try:
            self._write(
                files, {self.folder / path for path, one in difference.items() if one.mode == PROGRAM_MODE}
            )
        except OSError as error:
            raise Unavailable(
                f"Cannot write in {self.folder}: {error.strerror}. Put that right, then try again."
            ) from error

    async def advance(self, head: str, commit: str) -> None:
        """Move the current branch on to a commit that was applied, unless that would disturb the owner's own."""
        since = head or await self.git.text("hash-object", "-t", "tree", os.devnull)
        rows = await self.git.names("diff-tree", "-r", "-z", "--no-renames", since, commit)
        # After a crash the index may hold the commit's files already.
        differing = [
            await self.git.names("diff-index", "--cached", "-z", "--name-only", one)
            for one in (since, commit)
        ]
        marks = await self.git.text(
            "rev-parse", *(part for name in _UNFINISHED for part in ("--git-path", name))
        )
        if set(rows[1::2]).intersection(*differing) or any(
            (self.folder / mark).exists() for mark in marks.split("\n")
        ):
            return
        # Writing the index may compare files, and would run the repository's filters on them.
        filters = await self.git.run("config", "-z", "--name-only", "--get-regexp", r"^filter\.", ok=(0, 1))
        off = {"GIT_CONFIG_COUNT": str(filters.count(b"\0"))}
        for number, key in enumerate(os.fsdecode(filters).split("\0")[:-1]):
            off |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": ""}
        entries = (
            f"{facts.split()[1]} {facts.split()[3]}\t{path}"
            for facts, path in zip(rows[::2], rows[1::2], strict=True)
        )
        await self.git.text("update-index", "-z", "--index-info", stdin=listed(entries), **off)
        await self.git.run("update-ref", "-m", "homecrew", "HEAD", commit, head)

    def _write(self, files: Mapping[Path, bytes | None], programs: set[Path]) -> None:
        """Each file is moved into place once all are on the disk."""
        drafts: dict[Path, Path] = {}
        try:
            for file, content in files.items():
                if content is not None:
                    file.parent.mkdir(parents=True, exist_ok=True)
                    drafts[file] = file.with_name(f".homecrew-{os.urandom(6).hex()}")
                    drafts[file].write_bytes(content)
                    if file.exists():
                        shutil.copymode(file, drafts[file])
                    elif file in programs:
                        drafts[file].chmod((mode := drafts[file].stat().st_mode) | (mode & 0o444) >> 2)
            for file in files:
                if file in drafts:
                    drafts[file].replace(file)
                else:
                    file.unlink()
                    with suppress(OSError):  # As git does, it leaves no empty folder.
                        for folder in file.relative_to(self.folder).parents[:-1]:
                            (self.folder / folder).rmdir()
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)

    async def _merged(
        self, present: bytes | None, before: bytes | None, after: bytes | None
    ) -> tuple[bool, bytes | None]:
        """Whether the change from `before` to `after` fits the present file, and what that then holds."""
        if present in (before, after):
            return True, after
        if present is None or before is None or after is None:
            return False, None
        with tempfile.TemporaryDirectory() as folder:
            for number, content in enumerate((present, before, after)):
                Path(folder, str(number)).write_bytes(content)
            try:
                return True, await Git(Path(folder)).run("merge-file", "--stdout", "0", "1", "2")
            except Failed:  # Its exit code counts the conflicts.
                return False, None


def require_git() -> None:
    if not shutil.which("git"):
        raise Unavailable("Builds keep their history in git, which is not installed. Install git.")
