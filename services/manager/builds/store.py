"""Builds and their finished steps, in the record."""

import hashlib
import shutil
from pathlib import Path

from pydantic import BaseModel, Field

from services.manager.builds.masks import Shape, without_secrets
from services.manager.builds.workspace import Origin
from services.manager.recordings.record import Record, Transaction
from shared.builds import Build, Order
from shared.errors import NotFound
from shared.models.chat import Completion
from shared.pairing import create_private


class State(BaseModel):
    """With its stored steps, all that it takes to run a build again up to where it stopped."""

    order: Order
    build: Build
    base_commit: str | None = None
    last_commit: str | None = None
    # Resuming a build that ran out of rounds gives it as many again.
    allowances: int = 1
    origin: Origin | None = None
    # The commit of each round.
    rounds: list[str] = Field(default_factory=list)
    # The system prompts that it ran with.
    prompts: dict[str, str] = Field(default_factory=dict)
    # Marks of what the journal has told, so that a resumed build tells nothing twice.
    told: set[str] = Field(default_factory=set)


class Store:
    """The record holds no secret. An order or a reply that has one is also kept whole in a private file."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self._unmasked = record.folder / "builds"
        # Builds that have stopped while the record could not be written, and still has them as running.
        self.unstored: dict[str, State] = {}

    async def get(self, build_id: str) -> State:
        """A project's name stands for its latest build."""
        for state in await self._where("id = ?1 OR project = ?1", build_id):
            return state
        raise NotFound("There is no build or project of that name. `homecrew builds list` shows them.")

    async def latest(self, project: str | None = None) -> list[State]:
        return await self._where("?1 IS NULL OR project = ?1", project)

    async def unfinished(self) -> list[State]:
        return await self._where("is_over = ?", False)

    def put(self, transaction: Transaction, state: State) -> None:
        build = state.build
        stored = state.model_copy(update={"order": self._masked(self._order_file(build.id), state.order)})
        transaction.execute(
            "INSERT INTO builds (id, project, is_over, state) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (id) DO UPDATE SET is_over = ?3, state = ?4",
            [build.id, build.project, build.is_over, stored.model_dump_json()],
        )
        transaction.on_commit.append(lambda: self.unstored.pop(build.id, None))
        if build.is_over and not build.is_resumable:
            transaction.execute("DELETE FROM build_steps WHERE build_id = ?", [build.id])
            steps = self._unmasked / build.id / "steps"
            transaction.on_commit.append(lambda: shutil.rmtree(steps, ignore_errors=True))

    async def steps(self, build_id: str) -> dict[str, Completion]:
        rows = await self.record.rows(
            "SELECT key, completion FROM build_steps WHERE build_id = ?", [build_id]
        )
        return {
            key: _whole(self._step_file(build_id, key), Completion.model_validate_json(text))
            for key, text in rows
        }

    def put_step(self, transaction: Transaction, build_id: str, key: str, completion: Completion) -> None:
        values = [build_id, key, self._masked(self._step_file(build_id, key), completion).model_dump_json()]
        transaction.execute("INSERT OR REPLACE INTO build_steps VALUES (?, ?, ?)", values)

    async def _where(self, condition: str, value: object) -> list[State]:
        query = f"SELECT state FROM builds WHERE {condition} ORDER BY seq DESC LIMIT 100"
        states = [State.model_validate_json(state) for (state,) in await self.record.rows(query, [value])]
        for state in states:
            state.order = _whole(self._order_file(state.build.id), state.order)
        return [self.unstored.get(state.build.id, state) for state in states]

    def _order_file(self, build_id: str) -> Path:
        return self._unmasked / build_id / "order.json"

    def _step_file(self, build_id: str, key: str) -> Path:
        return self._unmasked / build_id / "steps" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"

    def _masked(self, file: Path, whole: Shape) -> Shape:
        if (safe := without_secrets(whole)) == whole:
            file.unlink(missing_ok=True)
            return whole
        if not file.exists():
            create_private(file, whole.model_dump_json())
        return safe


def _whole(file: Path, masked: Shape) -> Shape:
    return masked.model_validate_json(file.read_bytes()) if file.exists() else masked
