"""A project's run.log, which every build adds to. A file or a link of the owner's by that name is left alone."""

import re
from pathlib import Path

from shared.text import printable

NAMES = ("run.log", "homecrew-run.log")
_ENTRY = re.compile(rb"\[\d{4}-\d\d-\d\d [\d:]{8} [+-]\d{4}\] [\da-f]{8} ")
LONGEST_READ = 1_000_000


def append(project: Path, text: str) -> None:
    if path := _own(project):
        with path.open("a", encoding="utf-8") as file:
            file.write(text)


def latest(project: Path) -> str:
    """The end of the log, in whole lines."""
    if not ((path := _own(project)) and path.exists()):
        return ""
    with path.open("rb") as file:
        if file.seek(max(0, path.stat().st_size - LONGEST_READ)):
            file.readline(LONGEST_READ)
        return printable(file.read(LONGEST_READ).decode(errors="replace"))


def _own(project: Path) -> Path | None:
    for path in (project / name for name in NAMES if not project.is_symlink()):
        if not path.exists(follow_symlinks=False):
            return path
        if path.is_file(follow_symlinks=False):
            with path.open("rb") as file:
                if _ENTRY.match(file.read(100)):
                    return path
    return None
