"""SQLite with numbered migrations, and transactions that share a commit."""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import aiosqlite
from filelock import FileLock, Timeout

from shared.errors import Conflict, Unavailable

# How long a write waits for another program's lock.
LOCK_SECONDS = 5.0
# SQL for the values of a statement's first parameter, which is a JSON list.
THEM = "(SELECT value FROM json_each(?1))"
_CHECK_THE_DISK = "Check that the disk has room and that the folder is writable."


@dataclass
class Writes:
    """Statements that are stored together or not at all."""

    statements: list[tuple[str, Sequence[object]]] = field(default_factory=list)
    # One for each statement, once they are stored.
    row_ids: list[int] = field(default_factory=list)
    # These run even if whoever waits for the commit is cancelled.
    on_commit: list[Callable[[], object]] = field(default_factory=list)
    on_failure: list[Callable[[], object]] = field(default_factory=list)

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> None:
        self.statements.append((sql, parameters))


class Database:
    def __init__(self, path: Path, writer: aiosqlite.Connection, reader: aiosqlite.Connection) -> None:
        self.path = path
        self._files = {file: file.stat() for file in (path, Path(f"{path.resolve()}-wal"))}
        self._writer = writer
        self._reader = reader
        self._waiting: list[tuple[Writes, asyncio.Future[None]]] = []
        self._committer: asyncio.Task[None] | None = None
        # Runs once a commit, after each of its transactions' own callbacks.
        self.after_commit: Callable[[], object] = lambda: None

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path, migrations: Path) -> AsyncIterator[Self]:
        """Open and upgrade the file, as its only writing process."""
        async with AsyncExitStack() as stack:
            stack.enter_context(claimed(path))
            with translated(path):
                if not path.exists():
                    path.touch(mode=0o600)
                writer = await stack.enter_async_context(
                    aiosqlite.connect(path, isolation_level=None, timeout=LOCK_SECONDS)
                )
                await _migrate(writer, path, migrations)
                reader = await stack.enter_async_context(aiosqlite.connect(path, isolation_level=None))
                reader.row_factory = sqlite3.Row
                await reader.execute_fetchall("PRAGMA user_version")  # The first read makes the -wal file.
                database = cls(path, writer, reader)
            stack.push_async_callback(database._drain)
            yield database

    async def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[sqlite3.Row]:
        with translated(self.path):
            return list(await self._reader.execute_fetchall(sql, parameters))

    async def define(self, function: Callable[[str], str]) -> None:
        """Let statements that write call a function by its name."""
        await self._writer.create_function(function.__name__, 1, function, deterministic=True)

    async def commit(self, writes: Writes) -> None:
        """Return once the writes are on disk. Those that arrive during one commit share the next."""
        stored = asyncio.get_running_loop().create_future()
        self._waiting.append((writes, stored))
        if self._committer is None or self._committer.done():
            self._committer = asyncio.create_task(self._commit_waiting())
        await stored

    async def scrub(self) -> None:
        """Leave no trace of deleted rows in the file or its log, and give their room back. Writes wait for it."""
        with translated(self.path):
            try:
                # `secure_delete` is not enough: it leaves the old copies of rows that moved between pages.
                await self._writer.execute_fetchall("VACUUM")
            finally:
                [(is_busy, *_)] = await self._writer.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")
        if is_busy:
            raise Unavailable(f"Another program is reading {self.path}. Close it.")

    async def copy_to(self, path: Path, *changes: str) -> None:
        """Write the database as it is at one moment to a new file, and change that. Nothing waits for it."""
        with translated(self.path):
            path.touch(mode=0o600, exist_ok=False)
            async with aiosqlite.connect(self.path) as source:
                await source.execute_fetchall("VACUUM INTO ?", [str(path)])
            async with aiosqlite.connect(path) as copy:
                await copy.executescript(";".join(changes))

    def _require_in_place(self) -> None:
        """SQLite goes on writing to a file that was deleted, and all of that can be lost."""
        for file, opened in self._files.items():
            if not (file.exists() and os.path.samestat(file.stat(), opened)):
                raise Unavailable(
                    f"{file} was moved or deleted while in use. Put it back, or restart the team."
                )

    async def _commit_waiting(self) -> None:
        while self._waiting:
            batch, self._waiting = self._waiting, []
            await self._commit_batch(batch)

    async def _commit_batch(self, batch: list[tuple[Writes, asyncio.Future[None]]]) -> None:
        try:
            with translated(self.path):
                self._require_in_place()
                # aiosqlite has no public way to run several statements in one trip to its thread.
                run, connection = self._writer._execute, self._writer._conn
                await run(_apply, connection, [writes for writes, _ in batch])  # type: ignore[no-untyped-call]
        except Exception as error:
            if len(batch) > 1 and not isinstance(error.__cause__, sqlite3.OperationalError):
                for one in batch:  # One transaction's bad statement must not sink its neighbours.
                    await self._commit_batch([one])
                return
            for writes, stored in batch:
                _call_soon(writes.on_failure)
                if not stored.done():
                    stored.set_exception(error)
        else:
            _call_soon(
                [*(callback for writes, _ in batch for callback in writes.on_commit), self.after_commit]
            )
            for _, stored in batch:
                if not stored.done():
                    stored.set_result(None)

    async def _drain(self) -> None:
        if self._committer:
            await self._committer


def _call_soon(callbacks: list[Callable[[], object]]) -> None:
    # Through the loop: they run in order before the waiter wakes, and one that fails is only logged.
    for callback in callbacks:
        asyncio.get_running_loop().call_soon(callback)


def _apply(connection: sqlite3.Connection, batch: list[Writes]) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for writes in batch:
            writes.row_ids = [
                connection.execute(*statement).lastrowid or 0 for statement in writes.statements
            ]


def upgrades(path: Path, version: int, migrations: Path) -> dict[int, Path]:
    """The migrations that a file of this format has yet to go through. A newer format is refused."""
    steps = {int(step.name.partition("_")[0]): step for step in sorted(migrations.glob("*.sql"))}
    if version > max(steps):
        raise Conflict(
            f"{path} has format {version}, and this Homecrew knows up to {max(steps)}. Upgrade Homecrew."
        )
    return {number: step for number, step in steps.items() if number > version}


async def _migrate(connection: aiosqlite.Connection, path: Path, migrations: Path) -> None:
    [(version,)] = await connection.execute_fetchall("PRAGMA user_version")
    steps = upgrades(path, version, migrations)
    await connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
    for number, step in steps.items():
        await connection.executescript(f"BEGIN; {step.read_text()}; PRAGMA user_version = {number}; COMMIT;")


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Be the only process that writes to the database. The claim ends with the process, however it ends."""
    lock = FileLock(f"{path}.lock", timeout=0)
    with translated(path):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise Conflict(
                f"A running team already uses {path}. Stop it, or set another HOMECREW_HOME."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def translated(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.IntegrityError, sqlite3.ProgrammingError:
        raise
    except OSError as error:
        raise Unavailable(f"Cannot use {path}: {error.strerror}. {_CHECK_THE_DISK}") from error
    except sqlite3.DatabaseError as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_FULL:
                text = f"There is no room on the disk for {path}. Free some."
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                text = f"Another program has {path} locked. Close it."
            case (
                sqlite3.SQLITE_IOERR | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM
            ):
                text = f"Cannot use {path}: {error}. {_CHECK_THE_DISK}"
            case _:
                text = (
                    f"{path} is damaged: {error}. Stop the team, and move the file away with its -wal file. "
                    "Then start afresh, or `homecrew restore` a backup."
                )
        raise Unavailable(text) from error
