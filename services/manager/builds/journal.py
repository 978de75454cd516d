"""Telling what a build does, to the record's watchers and to the project's run.log."""

import os
from pathlib import Path

from services.manager.builds.store import State, Store
from services.manager.recordings.record import Record
from shared.messages import now
from shared.models.chat import Completion
from shared.moderation.secrets import mask
from shared.text import one_line, quoted


class Journal:
    def __init__(self, record: Record, state: State) -> None:
        self._record = record
        self._store = Store(record)
        self.state = state
        # Set while a resumed build goes through the steps that it has already told of.
        self.replaying = False

    async def note(self, text: str, details: str = "") -> None:
        """Also stores the build as it now stands."""
        if self.replaying:
            return
        build, text = self.state.build, mask(one_line(text))
        async with self._record.transaction() as transaction:
            self._store.put(transaction, self.state)
            data = {"project": build.project, "status": build.status, "text": text}
            transaction.event("build", data, build.id)
        if self.state.base_commit and Path(build.path).is_dir():
            entry = f"[{now().astimezone():%Y-%m-%d %H:%M:%S %z}] {build.id[:8]} {text}\n"
            _append(Path(build.path) / "run.log", entry + (quoted(mask(details)) + "\n" if details else ""))

    async def keep(self, key: str, completion: Completion) -> None:
        async with self._record.transaction() as transaction:
            self._store.put_step(transaction, self.state.build.id, key, completion)
            self._store.put(transaction, self.state)


def _append(path: Path, text: str) -> None:
    if not path.is_symlink() and os.access(path if path.exists() else path.parent, os.W_OK):
        with path.open("a", encoding="utf-8") as file:
            file.write(text)
