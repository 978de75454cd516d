"""The queue of builds. One runs at a time, since checks and a model that share a processor both crawl."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Self

from services.manager.builds.crew import Crew, PreviewCrew, Previewed
from services.manager.builds.journal import Journal
from services.manager.builds.loop import build
from services.manager.builds.revision import Revision
from services.manager.builds.runner import Runner, open_job, starting_files, toolchain_for
from services.manager.builds.store import State, Store
from services.manager.builds.toolchains.choice import toolchains
from services.manager.builds.toolchains.toolchain import Toolchain
from services.manager.builds.workspace import Workspace
from services.manager.recordings.record import Record
from services.manager.recordings.transcripts import save_transcript
from services.manager.switchboard import Switchboard
from shared.builds import Build, Order, Preview, Status
from shared.errors import Conflict, InvalidInput, Unavailable
from shared.messages import new_id
from shared.settings import Settings
from shared.text import one_line

MOST_WAITING = 50
_INTERRUPTED = "The manager stopped during this build. Resume it."


class Builds:
    def __init__(self, settings: Settings, record: Record, switchboard: Switchboard) -> None:
        self._settings = settings
        self._record = record
        self._switchboard = switchboard
        self._toolchains = toolchains(settings, turn=switchboard.scheduler.quiet)
        self.store = Store(record)
        self._turn = asyncio.Lock()
        self._admitting = asyncio.Lock()
        self._tasks: dict[str, tuple[asyncio.Task[None], asyncio.Future[Status]]] = {}

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings, record: Record, switchboard: Switchboard) -> AsyncIterator[Self]:
        builds = cls(settings, record, switchboard)
        for state in await builds.store.unfinished():
            state.build.status, state.build.error = "interrupted", _INTERRUPTED
            await Journal(record, state).note(_INTERRUPTED)
        try:
            yield builds
        finally:
            await asyncio.gather(*(builds._stop(build_id, "interrupted") for build_id in list(builds._tasks)))

    async def get(self, build_id: str) -> Build:
        return (await self.store.get(build_id)).build

    async def files(self, build_id: str) -> Revision:
        """The project as that build left it, whatever has happened in its folder since."""
        state = await self.store.get(build_id)
        after = state.last_commit or state.base_commit
        return await Revision.of(self._workspace(state.build.project), state.base_commit, after)

    async def start(self, order: Order) -> Build:
        state, toolchain = await self._new(order)
        await self._enqueue(state, toolchain)
        return state.build

    async def resume(self, build_id: str) -> Build:
        async with self._admitting:
            state = await self.store.get(build_id)
            result = state.build
            if not result.is_resumable:
                raise Conflict(f"That build is {result.status}, with nothing to resume. Start a new one.")
            later = (
                one for one in await self.store.latest(result.project) if one.base_commit or one == state
            )
            if next(later, state).build.id != result.id:
                raise Conflict(f"A later build has changed {result.project}. Start a new one.")
            toolchain, workspace = self._toolchains[result.lang or "python"], self._workspace(result.project)
            if state.base_commit:
                for path in await workspace.edits_since(state.last_commit or state.base_commit):
                    if toolchain.is_source(path) or toolchain.is_test(path):
                        raise Conflict(
                            f"{one_line(path)} was changed since that build, which would not see it. "
                            f"Go on from your version with `homecrew build --project {result.project}`."
                        )
            state.allowances += result.error is None
            result.status, result.error = "queued", None
            await self._enqueue(state, toolchain)
        return result

    async def cancel(self, build_id: str) -> Build:
        build_id = (await self.store.get(build_id)).build.id
        await self._stop(build_id, "cancelled")
        return (await self.store.get(build_id)).build

    async def preview(self, order: Order) -> Preview:
        state, toolchain = await self._new(order)
        journal, workspace = Journal(self._record, state), self._workspace(order.project)
        crew = PreviewCrew(self._switchboard, journal, {})
        journal.replaying = True
        with tempfile.TemporaryDirectory() as elsewhere:
            if not workspace.path.exists():
                workspace = Workspace(Path(elsewhere), order.project)
            await workspace.open()
            commit = await workspace.snapshot()
            base = starting_files(state.order, toolchain, await workspace.files(commit))
            try:
                await build(await open_job(crew, journal, workspace, toolchain, commit, base))
            except Previewed as first:
                return first.preview
        raise InvalidInput("That order would send nothing to a model. Choose another phase.")

    def _workspace(self, project: str) -> Workspace:
        return Workspace(self._settings.home / "workspace", project)

    async def _new(self, order: Order) -> tuple[State, Toolchain]:
        if not order.request:
            earlier = [state for state in await self.store.latest(order.project) if state.base_commit]
            if not earlier:
                raise InvalidInput(f"{order.project} has no earlier request. Say what it should do.")
            order = order.model_copy(update={"request": earlier[0].order.request})
        workspace = self._workspace(order.project)
        toolchain = await toolchain_for(order, workspace, self._toolchains)
        result = Build(id=new_id(), project=order.project, path=str(workspace.path), lang=toolchain.name)
        return State(order=order, build=result), toolchain

    async def _enqueue(self, state: State, toolchain: Toolchain) -> None:
        if len(self._tasks) >= MOST_WAITING:
            raise Unavailable(f"{MOST_WAITING} builds are waiting. Try again later, or cancel some.")
        if missing := await toolchain.missing():
            raise Unavailable(missing)
        journal, stop = Journal(self._record, state), asyncio.get_running_loop().create_future()
        await journal.note("Waiting for an earlier build" if self._tasks else "Accepted")
        self._tasks[state.build.id] = asyncio.create_task(self._see_through(journal, toolchain, stop)), stop

    async def _stop(self, build_id: str, status: Status) -> None:
        if build_id in self._tasks:
            task, stop = self._tasks[build_id]
            if not stop.done():
                stop.set_result(status)
            await asyncio.shield(task)

    async def _see_through(
        self, journal: Journal, toolchain: Toolchain, stop: asyncio.Future[Status]
    ) -> None:
        """Only the work is ever cancelled, never the tidying up after it."""
        result = journal.state.build
        crew = Crew(self._switchboard, journal, await self.store.steps(result.id))
        runner = Runner(crew, journal, self._workspace(result.project), toolchain)
        has_turn = False

        async def run() -> None:
            nonlocal has_turn
            has_turn = await self._turn.acquire()
            result.status = "running"
            await runner.run()

        try:
            working = asyncio.create_task(run())
            stop.add_done_callback(lambda _: working.cancel())
            await asyncio.wait([working])
            status = stop.result() if working.cancelled() else None
            if status:
                result.error = _INTERRUPTED if status == "interrupted" else "It was cancelled."
            await runner.conclude(status)
            with suppress(Unavailable):  # The record still has the thread.
                path = await save_transcript(self._record, self._settings, result.id, result.project)
                result.transcript = str(path)
            await journal.note(f"{result.status.capitalize()}. {result.summary} {result.error or ''}")
        finally:
            del self._tasks[result.id]
            if has_turn:
                self._turn.release()
