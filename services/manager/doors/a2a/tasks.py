"""Builds as tasks. A task is read from the record each time, so it outlives the manager's process."""

import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime
from typing import Any

from a2a.types import (
    ListTasksRequest,
    ListTasksResponse,
    Message,
    Part,
    Role,
    Task,
    TaskArtifactUpdateEvent,
    TaskState,
    TaskStatus,
    TaskStatusUpdateEvent,
)
from a2a.utils.constants import DEFAULT_LIST_TASKS_PAGE_SIZE, TERMINAL_TASK_STATES
from a2a.utils.errors import InvalidParamsError, TaskNotCancelableError, TaskNotFoundError
from a2a.utils.task import validate_page_size

from services.manager.builds.service import Builds
from services.manager.doors.a2a.artifacts import artifacts_of
from services.manager.doors.wording import key_of
from services.manager.recordings.record import Record
from shared.builds import Order
from shared.errors import NotFound
from shared.locks import Locks

Update = Task | TaskStatusUpdateEvent | TaskArtifactUpdateEvent
# Callers act on `completed` without reading further, so nothing short of `verified` may be it.
_STATES = {
    "queued": TaskState.TASK_STATE_SUBMITTED,
    "running": TaskState.TASK_STATE_WORKING,
    "verified": TaskState.TASK_STATE_COMPLETED,
    "cancelled": TaskState.TASK_STATE_CANCELED,
}
_WITH_LAST_NOTE = """SELECT b.id, coalesce(t.context_id, b.id) AS context_id, e.id AS event_id, e.at,
    json_extract(e.data, '$.status') AS status, json_extract(e.data, '$.text') AS text,
    json_extract(b.state, '$.build.flagged') AS flagged
    FROM builds b LEFT JOIN a2a_tasks t ON t.build_id = b.id
    JOIN events e ON e.id = (SELECT max(id) FROM events WHERE thread_id = b.id AND kind = 'build')"""


def is_over(task: Task) -> bool:
    return task.status.state in TERMINAL_TASK_STATES


class Tasks:
    def __init__(self, record: Record, builds: Builds) -> None:
        self._record = record
        self._builds = builds
        self._starting = Locks()

    async def start(self, order: Order, sent: Message) -> str:
        """The build's id. The same message sent again starts no second one."""
        key = key_of(sent.context_id, sent.message_id, order.to_json())
        async with self._starting[key]:
            for (known,) in await self._record.rows("SELECT build_id FROM a2a_tasks WHERE key = ?", [key]):
                return str(known)
            build = await self._builds.start(order, is_local=False)
            async with self._record.transaction() as transaction:
                values = [build.id, sent.context_id or build.id, key]
                transaction.execute("INSERT INTO a2a_tasks VALUES (?, ?, ?)", values)
            return build.id

    async def get(self, task_id: str, site: str | None = None) -> Task:
        """With `site`, the manager's address, a build that is over comes with its files."""
        return await self._task(await self._row(task_id), site)

    async def cancel(self, task_id: str, site: str) -> Task:
        if not is_over(await self.get(task_id)):
            await self._builds.cancel(task_id)
        task = await self.get(task_id, site)
        if task.status.state != TaskState.TASK_STATE_CANCELED:
            raise TaskNotCancelableError("That build is over already. GetTask has its result.")
        return task

    async def follow(
        self, task_id: str, site: str, wait: Callable[[Awaitable[None]], Awaitable[None]]
    ) -> AsyncIterator[Update]:
        """The task, each step of its build, its files, and last its outcome."""
        row = await self._row(task_id)
        yield (task := await self._task(row, site))
        ids: dict[str, Any] = {"task_id": task.id, "context_id": task.context_id}
        after = row["event_id"]
        while not is_over(task):
            await wait(self._record.wait_past(after))
            known = self._record.last_event
            events = await self._record.events(after=after, thread_id=task.id)
            after = events[-1].id if events else known
            for event in (event for event in events if event.kind == "build"):
                status = _status(task, event.id, event.at, _state(event.data["status"]), event.data["text"])
                if status.state in TERMINAL_TASK_STATES:
                    task = await self.get(task.id, site)
                    break
                yield TaskStatusUpdateEvent(**ids, status=status)
            if is_over(task):
                for artifact in task.artifacts:
                    yield TaskArtifactUpdateEvent(**ids, artifact=artifact, last_chunk=True)
                yield TaskStatusUpdateEvent(**ids, status=task.status, metadata=task.metadata)

    async def page(self, params: ListTasksRequest, site: str) -> ListTasksResponse:
        """The latest to change comes first. A page's token is the number of its last event."""
        size = params.page_size if params.HasField("page_size") else DEFAULT_LIST_TASKS_PAGE_SIZE
        validate_page_size(size)
        if (token := params.page_token) and not (token.isdecimal() and len(token) < 20):
            raise InvalidParamsError("That is no page token. Use the nextPageToken of the page before.")
        since = params.status_timestamp_after.ToMilliseconds() / 1000
        rows = [
            row
            for row in await self._record.rows(f"{_WITH_LAST_NOTE} ORDER BY e.id DESC")
            if params.context_id in ("", row["context_id"])
            and params.status in (TaskState.TASK_STATE_UNSPECIFIED, _state(row["status"], row["flagged"]))
            and datetime.fromisoformat(row["at"]).timestamp() >= since
        ]
        rest = [row for row in rows if not token or row["event_id"] < int(token)]
        return ListTasksResponse(
            tasks=[await self._task(row, site if params.include_artifacts else None) for row in rest[:size]],
            next_page_token=str(rest[size - 1]["event_id"]) if rest[size:] else "",
            page_size=size,
            total_size=len(rows),
        )

    async def _row(self, task_id: str) -> sqlite3.Row:
        for row in await self._record.rows(f"{_WITH_LAST_NOTE} WHERE b.id = ?", [task_id]):
            return row
        raise TaskNotFoundError("There is no task with that id. ListTasks shows them.")

    async def _task(self, row: sqlite3.Row, site: str | None) -> Task:
        task, state = Task(id=row["id"], context_id=row["context_id"]), _state(row["status"], row["flagged"])
        task.status.CopyFrom(
            _status(task, row["event_id"], datetime.fromisoformat(row["at"]), state, row["text"])
        )
        build = await self._builds.get(task.id)
        task.metadata.update({"build": build.model_dump(mode="json", exclude_none=True)})
        if site and is_over(task):
            try:
                revision = await self._builds.files(task.id)
                address = f"{site}builds/{task.id}/files"
                task.artifacts.extend(await artifacts_of(revision, address, only_changed=bool(build.repo)))
            except NotFound as error:  # The outcome stands, though the project was removed since.
                task.status.message.parts.append(Part(text=str(error)))
        return task


def _state(status: str, flagged: bool = False) -> TaskState:
    otherwise = TaskState.TASK_STATE_REJECTED if flagged else TaskState.TASK_STATE_FAILED
    return _STATES.get(status, otherwise)


def _status(task: Task, event_id: int, at: datetime, state: TaskState, text: str) -> TaskStatus:
    note = Message(
        message_id=f"{task.id}-{event_id}",
        task_id=task.id,
        context_id=task.context_id,
        role=Role.ROLE_AGENT,
        parts=[Part(text=text)],
    )
    return TaskStatus(state=state, message=note, timestamp=at)
