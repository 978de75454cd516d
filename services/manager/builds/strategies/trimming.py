"""Cutting a small model's patch down to what its tests need."""

from collections.abc import Awaitable, Callable, Sequence
from difflib import SequenceMatcher

from services.manager.builds.repository.outline import comment_lines
from services.manager.builds.repository.text import hunks
from services.manager.builds.repository.tree import Tree

MOST_HUNKS = 16
ALIKE = 0.6
# A range of the new file's lines, and the lines that stood there before.
Undoing = tuple[int, int, Sequence[str]]


def size_of(before: Tree, after: Tree) -> int:
    """Lines added and removed."""
    return sum(
        end - start + len(old) for path in after.changes for start, end, old in _undoings(before, after, path)
    )


def with_comments_kept(before: Tree, after: Tree) -> Tree:
    """Put back the comments and blank lines that a rewrite dropped from between lines that it left alone."""
    for path in [path for path in after.changes if path in before]:
        text = before.text(path) or ""
        lines = text.split("\n")
        comments = {lines[number - 1] for number in comment_lines(path, text)}
        for start, end, old in _undoings(before, after, path):
            if start == end and all(line in comments or not line.strip() for line in old):
                after = _undone(after, path, (start, end, old))
    return after


async def trimmed(before: Tree, after: Tree, suffices: Callable[[Tree], Awaitable[bool]]) -> Tree:
    """Undo each hunk without which the tests still pass."""
    paths = [path for path in after.changes if path in before]
    undoings = [
        (path, part)
        for path in paths
        for one in _undoings(before, after, path)
        for part in _parts(after, path, one)
    ]
    for path, undoing in undoings if 1 < len(undoings) <= MOST_HUNKS else ():
        if (smaller := _undone(after, path, undoing)).key != before.key and await suffices(smaller):
            after = smaller
    return after


def _undoings(before: Tree, after: Tree, path: str) -> list[Undoing]:
    """The last first, so that undoing one leaves the others' line numbers as they are."""
    return list(hunks((after.text(path) or "").split("\n"), (before.text(path) or "").split("\n")))[::-1]


def _parts(tree: Tree, path: str, undoing: Undoing) -> list[Undoing]:
    """A line that was only altered is a hunk of its own, so that it can be kept or undone alone."""
    start, end, old = undoing
    new = (tree.text(path) or "").split("\n")[start:end]
    pairs = [
        (SequenceMatcher(None, a, b).ratio(), n, m)
        for n, a in enumerate(new[:MOST_HUNKS])
        for m, b in enumerate(old[:MOST_HUNKS])
    ]
    likeness, n, m = max(pairs, default=(0, 0, 0))
    if likeness < ALIKE or len(pairs) == 1:
        return [undoing] * bool(new or old)
    later, earlier = (start + n + 1, end, old[m + 1 :]), (start, start + n, old[:m])
    return [
        *_parts(tree, path, later),
        (start + n, start + n + 1, old[m : m + 1]),
        *_parts(tree, path, earlier),
    ]


def _undone(tree: Tree, path: str, undoing: Undoing) -> Tree:
    (start, end, old), lines = undoing, (tree.text(path) or "").split("\n")
    return tree.with_texts({path: "\n".join([*lines[:start], *old, *lines[end:]])})
