"""A real fix, reversed: a repository with a fresh history in which some tests fail."""

import shutil
import subprocess
from pathlib import Path

from pydantic import BaseModel

from shared.datafiles import read_text


class Task(BaseModel):
    repo: str
    head: str
    fix: str
    files: list[str]
    failing: list[str]
    check: list[str] = []
    # Files that the project's own build would generate, and that git ignores.
    generated: dict[str, str] = {}
    # What it takes to run on this machine's packages: by file, pairs of old and new text; and files to leave out.
    setup: dict[str, list[tuple[str, str]]] = {}
    remove: list[str] = []

    @property
    def name(self) -> str:
        return f"{self.repo.partition('/')[2]}-{self.fix[:7]}"

    def make(self, clones: Path, folder: Path) -> dict[str, tuple[str, str]]:
        """Gives each of the fix's files as it is now, and as it should be."""
        clone = clones / self.repo.replace("/", "+")
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        git(folder, "init", "--quiet")
        git(folder, "fetch", "--quiet", str(clone), self.head)
        git(folder, "checkout", "--quiet", self.head)
        right = {path: (folder / path).read_text() for path in self.files}
        git(
            folder,
            "apply",
            "--reverse",
            "--3way",
            stdin=git(clone, "diff", f"{self.fix}^", self.fix, "--", *self.files),
        )
        for path, pairs in self.setup.items():
            for old, new in pairs:
                (folder / path).write_text((folder / path).read_text().replace(old, new))
        for path in self.remove:
            git(folder, "rm", "--quiet", path)
        tracked = git(folder, "ls-files", "-z")
        shutil.rmtree(folder / ".git")
        git(folder, "init", "--quiet")
        git(folder, "update-index", "--add", "-z", "--stdin", stdin=tracked)
        git(folder, "commit", "--quiet", "--message=Start")
        for path, text in self.generated.items():
            (folder / path).write_text(text)
        return {path: ((folder / path).read_text(), right[path]) for path in self.files}


def read_tasks(path: Path) -> list[Task]:
    return [Task.model_validate_json(line) for line in read_text(path).splitlines() if line]


def git(folder: Path, *args: str, stdin: bytes | None = None) -> bytes:
    identity = ("-c", "user.name=Owner", "-c", "user.email=owner@localhost")
    return subprocess.run(
        ["git", *identity, *args], cwd=folder, input=stdin, capture_output=True, check=True
    ).stdout
