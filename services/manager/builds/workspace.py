"""A project's folder and its git history."""

import asyncio
import io
import os
import re
import shutil
import tarfile
import tempfile
from pathlib import Path

from services.manager.builds.toolchains.toolchain import Files
from shared.errors import Conflict, Failed, TooLarge, Unavailable
from shared.text import one_line

TEAM = "Homecrew"
OWNER = "Project owner"
SETTINGS_FOLDER = ".homecrew"
LARGEST_PROJECT = 50_000_000
_NOT_HISTORY = b"\n/run.log\n__pycache__/\n.pytest_cache/\n*.class\n.venv/\nnode_modules/\n.env\n"
_PLAIN_PATH = re.compile(r"(?:\w[\w.-]{0,79}/){0,8}\w[\w.-]{0,79}", re.ASCII)


def is_plain_path(path: str) -> bool:
    """Inside the project, and not hidden: hidden files steer git and the team's prompts."""
    return bool(_PLAIN_PATH.fullmatch(path))


class Workspace:
    def __init__(self, root: Path, project: str) -> None:
        self.path = root / project
        # What the team last saw or wrote. Files that the user adds meanwhile are not in it, and so stay.
        self.known: Files = {}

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

    async def open(self) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        if not (self.path / ".git").exists():
            await self._git("init", "--quiet", "--initial-branch=main")
            await self._git("commit", "--allow-empty", "--message=Start the project")
        # `git archive` reads the files, and must not leave out what a .gitattributes keeps from releases.
        for name, lines in (("exclude", _NOT_HISTORY), ("attributes", b"\n* -export-ignore -export-subst\n")):
            file = self.path / await self._text("rev-parse", "--git-path", f"info/{name}")
            listed = file.read_bytes() if file.exists() else b""
            if lines not in listed:
                file.parent.mkdir(exist_ok=True)
                file.write_bytes(listed + lines)
        # Before anything is committed, while a .gitignore can still help.
        names = (await self._text("ls-files", "-z", "--cached", "--others", "--exclude-standard")).split("\0")
        if (
            sum(path.lstat().st_size for name in names if (path := self.path / name).is_file())
            > LARGEST_PROJECT
        ):
            raise TooLarge(f"{self.path} holds over 50 MB. List what is not source in its .gitignore.")

    async def edits_since(self, commit: str) -> list[str]:
        """The files that someone other than the team has changed since a commit."""
        head = await self._text("rev-parse", "HEAD")
        # After a crash the team's own last commit can be later than the one on record.
        is_teams = await self._text("log", "--max-count=1", "--format=%an") == TEAM
        changed = await self._text(
            "diff", "-z", "--name-only", head if is_teams else commit, await self.snapshot()
        )
        return list(filter(None, changed.split("\0")))

    async def snapshot(self) -> str:
        """A commit of the folder as it is, on no branch, so that looking changes no history."""
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": f"{folder}/index"}
            await self._git("add", "--all", **index)
            tree = await self._text("write-tree", **index)
        head = await self._text("rev-list", "--max-count=1", "--ignore-missing", "HEAD")
        return await self._text("commit-tree", tree, "-m", "Snapshot", *(["-p", head] if head else []))

    async def files(self, commit: str) -> dict[str, str | bytes]:
        """The regular files of a commit. Links are never followed."""
        found: dict[str, str | bytes] = {}
        if await self._text("ls-tree", commit):
            with tarfile.open(fileobj=io.BytesIO(await self._git("archive", commit))) as archive:
                for member in archive:
                    is_project = member.isfile() and not member.name.startswith(f"{SETTINGS_FOLDER}/")
                    if is_project and (file := archive.extractfile(member)):
                        found[member.name] = _text_or_bytes(file.read())
        return found

    async def is_the_teams(self, path: str, commit: str) -> bool:
        return await self._text("log", "--max-count=1", "--format=%an", commit, "--", path) == TEAM

    async def hold(self, *ignored: str) -> str:
        """Commit whatever the user changed, with these files even if git ignores them."""
        await self._git("add", "--all")
        if present := [path for path in ignored if (self.path / path).is_file()]:
            await self._git("add", "--force", "--", *present)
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
        for path in changed:
            target, content = self.path / path, files.get(path)
            if content is None:
                target.unlink(missing_ok=True)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content.encode() if isinstance(content, str) else content)
        self.known = dict(files)
        await self._git("add", "--all")
        return await self._commit(subject, author)

    async def _commit(self, subject: str, author: str) -> str:
        if await self._git("diff", "--cached", "--name-only"):
            await self._git("commit", f"--message={subject}", GIT_AUTHOR_NAME=author)
        return await self._text("rev-list", "--max-count=1", "--ignore-missing", "HEAD")

    async def _text(self, *args: str, **variables: str) -> str:
        return os.fsdecode(await self._git(*args, **variables)).strip()

    async def _git(self, *args: str, **variables: str) -> bytes:
        # None of the user's git set-up applies: no hooks, no signing, and never a repository further up.
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(self.path / ".git"),
            "GIT_WORK_TREE": str(self.path),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_AUTHOR_NAME": OWNER,
            "GIT_COMMITTER_NAME": TEAM,
            "EMAIL": "homecrew@localhost",
        }
        quiet = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=", "-c", "commit.gpgSign=false")
        process = await asyncio.create_subprocess_exec(
            *("git", *quiet, *args),
            cwd=self.path,
            env=environment | variables,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        finishing = asyncio.create_task(process.communicate())
        try:
            output, errors = await asyncio.shield(finishing)
        except asyncio.CancelledError:
            await finishing  # A git that is left running holds its lock against the next one.
            raise
        if process.returncode:
            cause = one_line(errors.decode(errors="replace"))[:300]
            raise Failed(f"git {args[0]} failed in {self.path}: {cause} Put that right, then resume.")
        return output


def _text_or_bytes(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data
