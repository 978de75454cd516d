"""Builds and their finished steps, in the record."""

import hashlib
import shutil
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field, model_validator

from services.manager.builds.masks import without_secrets
from services.manager.builds.repository.project import Origin
from services.manager.recordings.record import Record, Transaction
from shared.builds import Build, Order
from shared.errors import NotFound
from shared.models.chat import Completion
from shared.pairing import create_private


class State(BaseModel):
    """With its stored steps, all that it takes to run a build again up to where it stopped."""

    order: Order
    build: Build
    # Commits of the build's history: what the owner had, that with the order's tests, and the best version.
    snapshot_commit: str | None = None
    base_commit: str | None = None
    last_commit: str | None = None
    # The best version when the user last changed its tests, from which it then goes on.
    draft_commit: str | None = None
    # The one whose change is in the working tree, and the one that the branch was made from.
    applied_commit: str | None = None
    branched_commit: str | None = None
    # The owner's HEAD at the start, and the message for the commit on top of it.
    head: str = ""
    message: str = ""
    # Files that the team wrote in the project's earlier builds.
    teams_files: list[str] = Field(default_factory=list)
    # Resuming a build that ran out of rounds gives it as many again.
    allowances: int = 1
    origin: Origin | None = None
    # The commit of each round.
    rounds: list[str] = Field(default_factory=list)
    # The system prompts that it ran with.
    prompts: dict[str, str] = Field(default_factory=dict)
    # Marks of what the journal has told, so that a resumed build tells nothing twice.
    told: set[str] = Field(default_factory=set)

    @model_validator(mode="after")
    def _of_release_0_1(self) -> Self:
        """That wrote each round straight to the project, whose own repository has the commits."""
        if self.base_commit and not self.snapshot_commit:
            self.snapshot_commit, self.applied_commit = self.base_commit, self.last_commit
            self.branched_commit, self.build.applied = self.last_commit, bool(self.last_commit)
        return self


class Store:
    """The record holds no secret. An order or a reply that has one is also kept whole in a private file."""

    def __init__(self, record: Record) -> None:
        self.record = record
        self._unmasked = record.folder / "builds"
        # Builds that have stopped while the record could not be written, and still has them as running.
        self.unstored: dict[str, State] = {}

    async def get(self, build_id: str) -> State:
        """A project's name stands for its latest build. A branch's name and the start of an id do too."""
        for condition in (
            "id = ?1 OR project = ?1",
            "json_extract(state, '$.build.branch') = 'homecrew/' || ?1 OR (length(?1) >= 8 AND instr(id, ?1) = 1)",
        ):
            for state in await self._where(condition, build_id):
                return state
        raise NotFound("There is no build or project of that name. `homecrew builds list` shows them.")

    async def latest(self, project: str | None = None) -> list[State]:
        """`project` may also be a repository's path."""
        return await self._where("?1 IS NULL OR project = ?1", project)

    async def unfinished(self) -> list[State]:
        return await self._where("is_over = ?", False)

    def put(self, transaction: Transaction, state: State) -> None:
        build = state.build
        stored = state.model_copy(update={"order": self._masked(self._order_file(build.id), state.order)})
        transaction.execute(
            "INSERT INTO builds (id, project, is_over, state) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (id) DO UPDATE SET is_over = ?3, state = ?4",
            [build.id, build.repo or build.project, build.is_over, stored.model_dump_json()],
        )
        transaction.on_commit.append(lambda: self.unstored.pop(build.id, None))
        if build.is_over and not build.is_resumable:
            self.drop_steps(transaction, build.id)

    def drop_steps(self, transaction: Transaction, build_id: str) -> None:
        transaction.execute("DELETE FROM build_steps WHERE build_id = ?", [build_id])
        steps = self._unmasked / build_id / "steps"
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

    def history_folder(self, build_id: str) -> Path:
        return self._unmasked / build_id / "history.git"

    def _order_file(self, build_id: str) -> Path:
        return self._unmasked / build_id / "order.json"

    def _step_file(self, build_id: str, key: str) -> Path:
        return self._unmasked / build_id / "steps" / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"

    def _masked[Shape: BaseModel](self, file: Path, whole: Shape) -> Shape:
        if (safe := without_secrets(whole)) == whole:
            file.unlink(missing_ok=True)
            return whole
        if _whole(file, safe) != whole:
            file.unlink(missing_ok=True)
            create_private(file, whole.model_dump_json())
        return safe


def _whole[Shape: BaseModel](file: Path, masked: Shape) -> Shape:
    return masked.model_validate_json(file.read_bytes()) if file.exists() else masked
