"""`homecrew backup` and `homecrew restore`."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from client.terminal import JsonOption, out, print_json
from shared.errors import Conflict, InvalidInput, Unavailable
from shared.text import one_line

_MIGRATIONS = Path(__file__).parents[2] / "services" / "manager" / "recordings" / "migrations"


def backup(
    target: Annotated[str, typer.Argument(metavar="[PATH]", help="A new file, or a folder.")] = ".",
    as_json: JsonOption = False,
) -> None:
    """Copy the whole record to one file. The team can go on working."""
    from client.team import connected, run
    from shared.datafiles import expanded

    path = expanded(target).resolve()
    if path.is_dir() or target.endswith("/"):
        path /= f"homecrew-{_now()}.db"
    if path.exists():
        raise Conflict(f"{path} is there already. Name a new file.")

    async def fetch(write: Callable[[bytes], object]) -> None:
        async with connected(agents=False, models=False, own_record=True) as api:
            await api.download("/backup", write)

    with _drafted(path) as draft:
        with draft.open("wb") as file:
            run(fetch(file.write))
        messages = _messages_in(draft, path)
    if as_json:
        print_json({"path": str(path), "messages": messages})
    else:
        out.print(one_line(f"The record, with {messages:,} messages, is backed up in {path}"))


def restore(
    source: Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False)],
    as_json: JsonOption = False,
) -> None:
    """Put a backup in the record's place, while no team runs. The present record is kept beside it."""
    import shutil

    from shared.database import claimed
    from shared.settings import load_settings

    path = load_settings().record_path
    aside = path.with_name(f"replaced-{_now()}")
    with claimed(path), _drafted(path) as draft:
        shutil.copyfile(source, draft)
        # A record that was replaced or copied after a crash has its newest part there.
        if (log := Path(f"{source.resolve()}-wal")).exists():
            shutil.copyfile(log, f"{draft}-wal")
        messages = _messages_in(draft, source, thorough=True)
        # A -wal file that stayed would be played into the backup, and ruin it.
        for file in _files_of(path):
            if file.exists():
                aside.mkdir(mode=0o700, exist_ok=True)
                file.rename(aside / file.name)
    if as_json:
        print_json({"messages": messages, "replaced": str(aside) if aside.exists() else None})
        return
    out.print(f"The record is restored, with {messages:,} messages.")
    if aside.exists():
        out.print(
            one_line(f"The one that it replaces is in {aside}. Delete that when you no longer need it.")
        )


@contextmanager
def _drafted(path: Path) -> Iterator[Path]:
    """A private file that gets its name only once it is whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.touch(mode=0o600, exist_ok=False)
        try:
            yield draft
            with draft.open("rb") as file:
                os.fsync(file.fileno())
            draft.rename(path)
        finally:
            for leftover in _files_of(draft):
                leftover.unlink(missing_ok=True)
    except OSError as error:
        raise Unavailable(f"Cannot write {path}: {error.strerror}. Put that right, and try again.") from error


def _files_of(database: Path) -> list[Path]:
    return [Path(f"{database}{ending}") for ending in ("", "-wal", "-shm")]


def _messages_in(path: Path, name: Path, *, thorough: bool = False) -> int:
    import sqlite3

    from shared.database import upgrades

    try:
        with closing(sqlite3.connect(path)) as database:
            if thorough:
                upgrades(name, database.execute("PRAGMA user_version").fetchone()[0], _MIGRATIONS)
                database.execute("PRAGMA journal_mode = DELETE")  # Takes the -wal file in.
                if database.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise sqlite3.DatabaseError("it is damaged")
            return int(database.execute("SELECT count(digest) FROM messages").fetchone()[0])
    except sqlite3.DatabaseError as error:
        raise InvalidInput(f"{name} is not a whole backup ({error}). Nothing was changed.") from error


def _now() -> str:
    return f"{datetime.now().astimezone():%Y%m%d-%H%M%S-%f}"[:-3]
