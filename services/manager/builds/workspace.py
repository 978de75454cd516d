"""A project's folder and its git history."""

import hashlib
import io
import json
import re
import shutil
import tarfile
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple

from services.manager.builds.git import OWNER, TEAM, Git
from services.manager.builds.sandbox.scratch import as_bytes
from services.manager.builds.toolchains.toolchain import Files
from shared.errors import Conflict, TooLarge, Unavailable

SETTINGS_FOLDER = ".homecrew"
LARGEST_PROJECT = 50_000_000
_NOT_HISTORY = b"\n/run.log\n__pycache__/\n.pytest_cache/\n*.class\n.venv/\nnode_modules/\n.env\n"
_PLAIN_PATH = re.compile(r"(?:\w[\w.-]{0,79}/){0,8}\w[\w.-]{0,79}", re.ASCII)


def is_plain_path(path: str) -> bool:
    """Inside the project, and not hidden: hidden files steer git and the team's prompts."""
    return bool(_PLAIN_PATH.fullmatch(path))


class Origin(NamedTuple):
    """The commit of another project that a new one starts as a copy of."""

    repository: str
    commit: str


class Workspace:
    def __init__(self, root: Path, project: str) -> None:
        self.path = root / project
        self.git = Git(self.path, self.path / ".git")
        # What the team last saw or wrote. Files that the user adds meanwhile are not in it, and so stay.
        self.known: dict[str, str | bytes] = {}

    def check(self) -> None:
        if not shutil.which("git"):
            raise Unavailable("Builds keep their history in git, which is not installed. Install git.")
        if self.path.is_symlink() or self.path.is_file():
            raise Conflict(f"{self.path} is a link or a file, not a folder. Choose another project name.")
        for other in self.path.parent.glob("*"):
            if other.name != self.path.name and other.name.lower() == self.path.name.lower():
                raise Conflict(f"The project {other.name} differs only by case. Use that name, or a new one.")

    def names(self) -> list[str]:
        """The files near the top, the nearest first: enough to tell the language without touching git."""
        found = (
            path.relative_to(self.path) for depth in range(7) for path in self.path.glob("*/" * depth + "*.*")
        )
        return [name for path in found if is_plain_path(name := path.as_posix())]

    async def open(self, origin: Origin | None = None) -> None:
        with self._writing():
            self.path.mkdir(parents=True, exist_ok=True)
            if not self.git.repository.exists():
                await self.git.run("init", "--quiet", "--initial-branch=main")
            if not await self.git.head():
                await self._begin(origin)
            await self._set_rules()
        # Before anything is committed, while a .gitignore can still help.
        names = await self.git.names("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        size = sum(path.lstat().st_size for name in names if (path := self.path / name).is_file())
        if size > LARGEST_PROJECT:
            raise TooLarge(f"{self.path} holds over 50 MB. List what is not source in its .gitignore.")

    @asynccontextmanager
    async def looking(self, origin: Origin | None = None) -> AsyncIterator[Workspace]:
        """The project, opened so that one without a folder or a history still has none afterwards."""
        with self._writing(), tempfile.TemporaryDirectory() as elsewhere:
            seen = Workspace(self.path.parent if self.path.exists() else Path(elsewhere), self.path.name)
            if not seen.git.repository.exists():
                seen.git = Git(seen.path, Path(elsewhere) / ".history")
            await seen.open(origin)
            yield seen

    async def _begin(self, origin: Origin | None) -> None:
        if origin:
            await self.git.run("fetch", "--quiet", "--no-tags", *origin)
            await self.git.run("merge", "--quiet", "--ff-only", origin.commit)
        else:
            await self.git.run("commit", "--allow-empty", "--message=Start the project")

    async def _set_rules(self) -> None:
        # `git archive` reads the files, and must not leave out what a .gitattributes keeps from releases.
        for name, lines in (("exclude", _NOT_HISTORY), ("attributes", b"\n* -export-ignore -export-subst\n")):
            file = self.path / await self.git.text("rev-parse", "--git-path", f"info/{name}")
            listed = file.read_bytes() if file.exists() else b""
            if lines not in listed:
                file.parent.mkdir(exist_ok=True)
                file.write_bytes(listed + lines)

    async def edits_since(self, commit: str) -> list[str]:
        """The files that someone other than the team has changed since a commit."""
        await self._commit_written()
        head = await self.git.head()
        # After a crash the team's own last commit can be later than the one on record.
        is_teams = await self.git.text("log", "--max-count=1", "--format=%an") == TEAM
        return await self.git.names(
            "diff", "-z", "--name-only", head if is_teams else commit, await self.snapshot()
        )

    async def recall(self, base: str) -> None:
        """Know the files of `base` as the team has changed them since. The record may lag behind, after a crash."""
        await self._commit_written()
        known = await self.files(base)
        log = (
            "log",
            "-z",
            "--name-only",
            "--no-renames",
            "--format=",
            f"--author=^{TEAM} <",
            f"{base}..HEAD",
        )
        if changed := set(await self.git.names(*log)):
            latest = await self.files("HEAD")
            known = {path: known[path] for path in known if path not in changed}
            known |= {path: latest[path] for path in latest if path in changed}
        self.known = known

    async def snapshot(self) -> str:
        """A commit of the folder as it is, on no branch, so that looking changes no history."""
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            await self.git.run("read-tree", "HEAD", **index)
            await self.git.run("add", "--all", **index)
            tree = await self.git.text("write-tree", **index)
        return await self.git.text("commit-tree", tree, "-m", "Snapshot", "-p", "HEAD")

    async def files(self, commit: str) -> dict[str, str | bytes]:
        """The regular files of a commit. Links are never followed."""
        found: dict[str, str | bytes] = {}
        if await self.git.text("ls-tree", commit):
            with tarfile.open(fileobj=io.BytesIO(await self.git.run("archive", commit))) as archive:
                for member in archive:
                    is_project = member.isfile() and not member.name.startswith(f"{SETTINGS_FOLDER}/")
                    if is_project and (file := archive.extractfile(member)):
                        found[member.name] = _text_or_bytes(file.read())
        return found

    async def has(self, commit: str) -> bool:
        """The user may have deleted the project or its history, or left a link in its place."""
        if self.path.is_symlink() or not self.git.repository.exists():
            return False
        return bool(await self.git.text("rev-list", "--max-count=1", "--ignore-missing", commit))

    async def is_the_teams(self, path: str, commit: str) -> bool:
        return await self.git.text("log", "--max-count=1", "--format=%an", commit, "--", path) == TEAM

    async def hold(self, *ignored: str) -> str:
        """Commit whatever the user changed, with these files even if git ignores them."""
        await self._commit_written()
        await self.git.run("add", "--all")
        if present := [path for path in ignored if (self.path / path).is_file()]:
            await self.git.run("add", "--force", "--", *present)
        return await self._commit("Keep changes made outside the team", OWNER)

    async def save(self, files: Files, subject: str, author: str = TEAM) -> str:
        """Make the folder hold `files`, as one commit, after one that holds what this overwrites."""
        changed = [path for path in {**self.known, **files} if files.get(path) != self.known.get(path)]
        for path in changed:
            if (self.path / path).resolve() != self.path.resolve() / path:
                raise Conflict(
                    f"{self.path / path} is behind a link, which is never written through. Move it."
                )
        await self.hold(*changed)
        with self._writing():
            self._write({path: files.get(path) for path in changed}, await self._drafts(), subject, author)
        await self._commit_written()
        return await self.git.head()

    def _write(
        self, files: Mapping[str, str | bytes | None], drafts: Path, subject: str, author: str
    ) -> None:
        """Each file is moved into place whole, once all are on the disk with a list that says whose they are."""
        shutil.rmtree(drafts, ignore_errors=True)
        drafts.mkdir()
        staged = {path: drafts / str(number) for number, path in enumerate(files)}
        for path, content in files.items():
            if content is not None:
                staged[path].write_bytes(as_bytes(content))
                if (self.path / path).is_file():
                    shutil.copymode(self.path / path, staged[path])
        (drafts / "new").write_text(json.dumps([subject, author, {p: _digest(staged[p]) for p in files}]))
        (drafts / "new").rename(drafts / "list")
        for path, content in files.items():
            if content is None:
                (self.path / path).unlink(missing_ok=True)
                self.known.pop(path, None)
            else:
                (self.path / path).parent.mkdir(parents=True, exist_ok=True)
                staged[path].replace(self.path / path)
                self.known[path] = content

    async def _commit_written(self) -> None:
        """After a crash or a full disk too, so that the team's files are never taken for the user's."""
        drafts = await self._drafts()
        if (drafts / "list").exists():
            subject, author, digests = json.loads((drafts / "list").read_text())
            written = [path for path, digest in digests.items() if _digest(self.path / path) == digest]
            await self.git.run("update-index", "--add", "--remove", "--replace", "--", *written)
            await self._commit(subject, author)
        shutil.rmtree(drafts, ignore_errors=True)

    async def _drafts(self) -> Path:
        return self.path / await self.git.text("rev-parse", "--git-path", "homecrew-drafts")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise Unavailable(
                f"Cannot write in {self.path}: {error.strerror}. Put that right, then resume."
            ) from error

    async def _commit(self, subject: str, author: str) -> str:
        if await self.git.run("diff", "--cached", "--name-only"):
            await self.git.run("commit", f"--message={subject}", GIT_AUTHOR_NAME=author)
        return await self.git.head()


def _digest(file: Path) -> str | None:
    return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else None


def _text_or_bytes(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data
