"""A project: a repository that Homecrew makes under `workspace/`."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from services.manager.builds.repository.checkout import Checkout, require_git
from services.manager.builds.repository.git import OWNER, TEAM, Git
from services.manager.builds.repository.history import commit_on
from services.manager.builds.repository.tree import Tree
from shared.errors import Conflict

_NOT_HISTORY = "\n/run.log\n/homecrew-run.log\n__pycache__/\n.pytest_cache/\n*.class\n.venv/\nnode_modules/\n"


class Origin(NamedTuple):
    """The commit of another build's history that a new project starts as a copy of."""

    repository: str
    commit: str


class Project(Checkout):
    def check(self) -> None:
        require_git()
        if self.folder.is_symlink() or self.folder.is_file():
            raise Conflict(f"{self.folder} is a link or a file, not a folder. Choose another project name.")
        for other in self.folder.parent.glob("*"):
            if other.name != self.folder.name and other.name.lower() == self.folder.name.lower():
                raise Conflict(f"The project {other.name} differs only by case. Use that name, or a new one.")

    @property
    def has_history(self) -> bool:
        return (self.folder / ".git").exists()

    async def create(self, origin: Origin | None = None) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if self.git.directory or not self.has_history:
            await self.git.run("init", "--quiet", "--template=", "--initial-branch=main")
        rules = self.folder / await self.git.text("rev-parse", "--git-path", "info/exclude")
        listed = rules.read_bytes() if rules.exists() else b""
        if _NOT_HISTORY.encode() not in listed:
            rules.parent.mkdir(exist_ok=True)
            rules.write_bytes(listed + _NOT_HISTORY.encode())
        if origin:
            with tempfile.TemporaryDirectory() as folder:
                git = Git(self.folder, Path(origin.repository))
                await git.run("read-tree", "--reset", "-u", origin.commit, GIT_INDEX_FILE=f"{folder}/index")

    @asynccontextmanager
    async def untouched(self, origin: Origin | None = None) -> AsyncIterator[Checkout]:
        """The project, opened so that one without a folder or a history still has none afterwards."""
        if self.has_history:
            yield self
            return
        with tempfile.TemporaryDirectory() as name:
            elsewhere = Path(name).resolve()
            seen = Project(self.folder if self.folder.exists() else elsewhere / "empty", elsewhere / "git")
            await seen.create(origin)
            yield seen

    async def keep(self, snapshot: Tree, message: str) -> None:
        """Commit the files as the owner has them: the first time, and before `--fresh` removes them."""
        head = await self.git.resolve("HEAD")
        committed = await self.git.entries(head) if head else {}
        files = {
            path: snapshot.read(path)
            for path in snapshot.names
            if committed.get(path) != snapshot.entries[path]
        }
        if files or not head:
            modes = {path: snapshot.entries[path].mode for path in files}
            await self.advance(head, await commit_on(self.git, head, files, message, OWNER, modes))

    async def teams_files(self, snapshot: Tree) -> list[str]:
        """Those that stand as the team last committed them."""
        if not (head := await self.git.resolve("HEAD")):
            return []
        authors: dict[str, str] = {}
        log = (
            "log",
            "-z",
            "--name-only",
            "--no-renames",
            "--no-show-signature",
            "--max-count=1000",
            "--format=/%an",
        )
        author = ""
        for row in await self.git.names(*log):
            if row.startswith("/"):
                author = row[1:]
            else:
                authors.setdefault(row.removeprefix("\n"), author)
        committed = await self.git.entries(head)
        return [
            p for p in snapshot.names if authors.get(p) == TEAM and committed.get(p) == snapshot.entries[p]
        ]
