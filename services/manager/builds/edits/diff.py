"""Unified diffs. Only their lines count, since models get the numbers wrong."""

import re
from collections.abc import Iterator

from services.manager.builds.edits.form import Refused, Target
from services.manager.builds.edits.lines import joined, replaced, split, trimmed

NO_FILE = "/dev/null"
PREAMBLE = re.compile(
    r"diff -|index \w+\.\.|(?:new|deleted) file mode |similarity index |rename (?:from|to) "
)


def starts_at(lines: list[str], n: int) -> bool:
    return _is_header(lines, n) or bool(re.match(r"diff --git |@@(?: |$)", lines[n]))


def files(lines: list[str]) -> Iterator[tuple[str, str, str]]:
    """The old name, the new name and the hunks of each file. Hunks with no header have no names."""
    lines = [line for line in lines if not PREAMBLE.match(line)]
    starts = [n for n in range(len(lines)) if _is_header(lines, n)]
    if not starts or trimmed(lines[: starts[0]]):
        yield "", "", joined(["@@", *lines[: starts[0] if starts else None]])
    for start, stop in zip(starts, [*starts[1:], None], strict=False):
        old, new = (line[4:].partition("\t")[0].strip().strip('"') for line in lines[start : start + 2])
        # a/ and b/ are git's only as a pair: a project may have folders of those names.
        if (old == NO_FILE or old.startswith("a/")) and (new == NO_FILE or new.startswith("b/")):
            old, new = old.removeprefix("a/"), new.removeprefix("b/")
        yield old, new, joined(["@@", *lines[start + 2 : stop]])


def edit(target: Target, code: str) -> str | None:
    if not code.startswith("@@\n"):
        return None
    for hunk in re.split(r"(?m)^@@.*\n", code):
        lines = [line for line in split(hunk.rstrip("\n")) if not line.startswith("\\")]
        if stray := next((line for line in lines if line[:1] not in " +-"), None):
            raise Refused(f"In the diff of {target.path}, `{stray[:80]}` must start with a space, + or -.")
        old, new = ([line[1:] for line in lines if line[:1] != sign] for sign in "+-")
        if old != new:
            target = replaced(target, old, new)
    return target.text


def _is_header(lines: list[str], n: int) -> bool:
    return lines[n].startswith("--- ") and "".join(lines[n + 1 : n + 2]).startswith("+++ ")
