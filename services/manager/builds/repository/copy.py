"""The folder that checks run in, brought to one version after another."""

import asyncio
import os
import shutil
import time
from collections.abc import Collection, Mapping
from pathlib import Path

from services.manager.builds.repository.git import Git
from services.manager.builds.repository.history import Changes
from services.manager.builds.repository.tree import Tree


class Copy:
    """Sandboxed code may have done anything to `folder`. `index` must lie where it cannot reach."""

    def __init__(self, folder: Path, index: Path, private: Mapping[str, bytes] | None = None) -> None:
        self.folder = folder
        self._index = str(index)
        # Code that the tests need and no model may see, such as an ignored config.py.
        self._private = private or {}
        self._times: dict[str, int] = {}
        self._written: Changes = {}
        self._commits: dict[tuple[str, str], str] = {}

    async def sync(self, tree: Tree, keep: Collection[str] = ()) -> None:
        """Make the folder hold exactly `tree`, besides what matches the gitignore patterns in `keep`."""
        if self.folder.is_symlink() or self.folder.is_file():
            self.folder.unlink()
        self.folder.mkdir(exist_ok=True)
        self.folder.chmod(0o755)
        git, key = self._git(tree), (tree.base, tree.key)
        self._commits[key] = self._commits.get(key) or await tree.commit()
        await git.run("read-tree", "--reset", "-u", self._commits[key], GIT_INDEX_FILE=self._index)
        kept = (f"--exclude={pattern}" for pattern in keep)
        await git.run("clean", "-ffdxq", *kept, ok=(0, 1), GIT_INDEX_FILE=self._index)
        await asyncio.to_thread(self._finish, tree.changes)

    async def modified(self, tree: Tree) -> Changes:
        """What a command has done to the files of `tree` since `sync`. New files are not among them."""
        if self.folder.is_symlink() or not self.folder.is_dir():
            return {}
        names = await self._git(tree).names("ls-files", "-z", "--modified", GIT_INDEX_FILE=self._index)
        found = {path: self._own(path) for path in names if path in tree}
        read = {path: file.read_bytes() if file and file.is_file() else None for path, file in found.items()}
        return {path: content for path, content in read.items() if content != tree.read(path)}

    def _finish(self, changes: Changes) -> None:
        for path, content in self._private.items():
            if file := self._own(path):
                shutil.rmtree(file, ignore_errors=True)
                file.unlink(missing_ok=True)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
        # Caches tell versions apart by size and whole seconds, and candidates come faster than that.
        for path in {*self._times, *changes}:
            if path not in self._times or changes.get(path) != self._written.get(path):
                self._times[path] = max(int(time.time()), self._times.get(path, 0)) + 1
            if (file := self._own(path)) and file.is_file():
                os.utime(file, (self._times[path],) * 2)
        self._written = changes

    def _own(self, path: str) -> Path | None:
        """None where a link leads elsewhere."""
        file = self.folder / path
        return file if file.resolve() == file else None

    def _git(self, tree: Tree) -> Git:
        return Git(self.folder, tree.history.directory)
