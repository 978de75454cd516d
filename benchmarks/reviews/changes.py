"""A real fix as two uncommitted changes, without the tests that would give either away."""

import re
from pathlib import Path
from typing import Literal

from benchmarks.repairs.tasks import Task, git
from services.manager.builds.repository.outline import definitions

# `reversed` brings the bug back, and `fix` takes it out.
type Direction = Literal["reversed", "fix"]
DIRECTIONS: tuple[Direction, ...] = ("reversed", "fix")


def make(task: Task, direction: Direction, clones: Path, folder: Path) -> None:
    files = task.make(clones, folder)
    for test in dict.fromkeys(name.partition("[")[0] for name in task.failing):
        _remove(test, folder)
    before, after = (1, 0) if direction == "reversed" else (0, 1)
    for path, texts in files.items():
        (folder / path).write_text(texts[before])
    git(folder, "commit", "--quiet", "--all", "--amend", "--no-edit")
    for path, texts in files.items():
        (folder / path).write_text(texts[after])


def _remove(test: str, folder: Path) -> None:
    path, _, name = test.partition("::")
    text = (folder / path).read_text()
    found = [one for one in definitions(path, text) if one.qualified == name.replace("::", ".")]
    if not found:
        raise LookupError(f"{test} is not a function that can be removed.")
    lines = text.split("\n")
    for one in reversed(found):
        # It may be all that its class has.
        lines[one.start - 1 : one.end] = [re.split(r"\S", lines[one.header - 1])[0] + "pass"]
    (folder / path).write_text("\n".join(lines))
