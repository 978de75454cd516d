"""A project's run.log, which every build adds to. A link in its place is neither read nor written through."""

from pathlib import Path

from shared.text import printable

NAME = "run.log"
LONGEST_READ = 1_000_000


def append(project: Path, text: str) -> None:
    if _is_own(path := project / NAME):
        with path.open("a", encoding="utf-8") as file:
            file.write(text)


def latest(project: Path) -> str:
    """The end of the log, in whole lines."""
    if not (_is_own(path := project / NAME) and path.exists()):
        return ""
    with path.open("rb") as file:
        if file.seek(max(0, path.stat().st_size - LONGEST_READ)):
            file.readline(LONGEST_READ)
        return printable(file.read(LONGEST_READ).decode(errors="replace"))


def _is_own(path: Path) -> bool:
    return not (path.parent.is_symlink() or path.is_symlink()) and (path.is_file() or not path.exists())
