"""Which two versions of a repository a review compares, and how they differ."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from services.manager.builds.repository.git import Git
from services.manager.builds.repository.tree import Tree
from shared.errors import Failed, InvalidInput

_FORMS = "Give a commit such as main, a range such as main..HEAD, or HEAD^! for one commit."
MOST_SUBJECTS = 5


class Span(NamedTuple):
    # Empty before the first commit.
    start: str
    # None for the working tree.
    end: str | None
    # Those of its latest commits, which say what it is meant to do.
    subjects: list[str]


async def span_of(git: Git, revisions: str) -> Span:
    """It starts where the two sides parted, so that what was done on the other since is not taken for undone."""
    if revisions == "HEAD":
        return Span(await git.resolve("HEAD"), None, [])
    try:
        named = (
            [] if revisions.startswith("-") else (await git.text("rev-parse", revisions, "--")).split()[:-1]
        )
        commits = [await git.text("rev-parse", f"{name.lstrip('^')}^{{commit}}") for name in named]
    except Failed:
        commits = []
    if not commits or named[0].startswith("^"):
        raise InvalidInput(f"{git.folder} has no revision {revisions}. {_FORMS}")
    if len(commits) == 1 and revisions.endswith("^!"):
        if await git.text("rev-parse", "--is-shallow-repository") == "true":
            raise InvalidInput(f"This shallow clone lacks the parent for {revisions}. Fetch more history.")
        return Span("", commits[0], [])
    end = commits[0] if len(commits) > 1 else None
    tip, other = end or "HEAD", commits[1] if end else commits[0]
    if not (start := (await git.run("merge-base", tip, other, ok=(0, 1))).decode().strip()):
        raise InvalidInput(
            f"The two sides of {revisions} share no commit. In a shallow clone, fetch more history."
        )
    listing = ("rev-list", "--no-merges", f"--max-count={MOST_SUBJECTS}", "--no-commit-header", "--format=%s")
    subjects = (await git.run(*listing, f"{start}..{tip}", "--")).decode(errors="replace").splitlines()
    return Span(start, end, [subject[:200] for subject in subjects])


@dataclass(frozen=True)
class Difference:
    before: Tree
    after: Tree
    # The earlier name of each file that was moved.
    moved: dict[str, str]

    @classmethod
    async def since(cls, start: str, after: Tree, submodules: Sequence[str]) -> Self:
        git = after.history.git
        start = start or await git.text("hash-object", "-t", "tree", "--stdin")
        old = await Tree.at(after.history, start)
        rows = await git.names(
            "diff-tree", "-r", "-z", "-M", "--diff-filter=R", "--name-status", start, after.base
        )

        def earlier() -> dict[str, bytes | None]:
            paths = sorted({*old.names, *after.names})
            touched = (path for path in paths if old.entries.get(path) != after.entries.get(path))
            return {
                path: old.read(path)
                for path in touched
                # git may have given the working tree other line ends.
                if not path.startswith(tuple(submodules))
                and (old.text(path) is None or old.text(path) != after.text(path))
            }

        return cls(
            after.with_files(await asyncio.to_thread(earlier)),
            after,
            dict(zip(rows[2::3], rows[1::3], strict=True)),
        )

    @property
    def paths(self) -> list[str]:
        return list(self.before.changes)

    def texts(self, path: str) -> tuple[str, str]:
        """A file as it was and as it is. One that is absent or binary is empty."""
        return self.before.text(self.moved.get(path, path)) or "", self.after.text(path) or ""
