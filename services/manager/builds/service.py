"""The queue of builds. One runs at a time, since checks and a model that share a processor both crawl."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from typing import Self

from services.manager.builds.crew import Crew
from services.manager.builds.job import Job
from services.manager.builds.journal import Journal
from services.manager.builds.masks import has_mask, with_secrets, without_secrets
from services.manager.builds.rehearsal import first_prompt, impact, rehearsal
from services.manager.builds.revision import Revision
from services.manager.builds.runner import Runner, toolchain_for
from services.manager.builds.store import State, Store
from services.manager.builds.toolchains.choice import toolchains
from services.manager.builds.toolchains.toolchain import Toolchain
from services.manager.builds.workspace import Origin, Workspace
from services.manager.recordings.record import Record
from services.manager.recordings.transcripts import save_transcript
from services.manager.switchboard import Switchboard
from shared.builds import Build, Impact, Order, Preview, Status
from shared.errors import Busy, Conflict, InvalidInput, NotFound, Unavailable
from shared.messages import new_id, now
from shared.settings import Settings
from shared.text import one_line

MOST_WAITING = 50
RETRY_SECONDS = 2
_INTERRUPTED = "The manager stopped during this build. Resume it."


class Builds:
    def __init__(self, settings: Settings, record: Record, switchboard: Switchboard) -> None:
        self._settings = settings
        self._record = record
        self._switchboard = switchboard
        self.toolchains = toolchains(settings, turn=switchboard.scheduler.quiet)
        self.store = Store(record)
        self.root = settings.home / "workspace"
        self._turn = asyncio.Lock()
        self._admitting = asyncio.Lock()
        self._tasks: dict[str, tuple[asyncio.Task[None], asyncio.Future[Status]]] = {}

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings, record: Record, switchboard: Switchboard) -> AsyncIterator[Self]:
        builds = cls(settings, record, switchboard)
        for state in await builds.store.unfinished():
            state.build.status, state.build.error = "interrupted", _INTERRUPTED
            await Journal(builds.store, state).note(_INTERRUPTED)
        try:
            yield builds
        finally:
            await asyncio.gather(*(builds._stop(build_id, "interrupted") for build_id in list(builds._tasks)))

    async def get(self, build_id: str) -> Build:
        return (await self.store.get(build_id)).build

    async def files(self, build_id: str, round_number: int | None = None) -> Revision:
        """The project as that build or one of its rounds left it, whatever has happened in its folder since."""
        state = await self.store.get(build_id)
        before, after = state.base_commit, state.last_commit or state.base_commit
        if round_number is not None:
            if not 0 < round_number <= len(state.rounds):
                raise NotFound(f"That build has {len(state.rounds)} rounds. Name one of them, or none.")
            before, after = [before, *state.rounds][round_number - 1 : round_number + 1]
        return await Revision.of(self._workspace(state.build.project), before, after)

    async def start(self, order: Order) -> Build:
        state, toolchain = await self._new(order)
        await self._enqueue(state, toolchain)
        return state.build

    async def resume(self, build_id: str) -> Build:
        async with self._admitting:
            state = (await self.store.get(build_id)).model_copy(deep=True)
            result = state.build
            if not result.is_resumable:
                raise Conflict(f"That build is {result.status}, with nothing to resume. Start a new one.")
            if has_mask(state.order, *(await self.store.steps(result.id)).values()):
                raise Conflict("That build held a secret, and only its mask is left. Start a new one.")
            await self._stop(result.id, "interrupted")  # It may still be trying to store its result.
            for other in await self.store.latest(result.project):
                if other.build.id == result.id:
                    break
                if other.base_commit or not other.build.is_over:
                    raise Conflict(f"A later build has taken {result.project} over. Start a new one.")
            toolchain, workspace = self.toolchains[result.lang or "python"], self._workspace(result.project)
            if state.base_commit:
                if not await workspace.has(state.last_commit or state.base_commit):
                    raise Conflict(
                        f"The history in {workspace.path} no longer holds that build. Start a new one."
                    )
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
        async with await self._rehearsal(order) as job:
            return without_secrets(await first_prompt(job))

    async def impact(self, order: Order) -> Impact:
        async with await self._rehearsal(order) as job:
            return impact(job)

    def _workspace(self, project: str) -> Workspace:
        return Workspace(self.root, project)

    async def _rehearsal(self, order: Order) -> AbstractAsyncContextManager[Job]:
        state, toolchain = await self._new(order)
        return rehearsal(self._switchboard, self.store, state, self._workspace(order.project), toolchain)

    async def _new(self, order: Order) -> tuple[State, Toolchain]:
        earlier = await self.store.get(order.start_from) if order.start_from else None
        agents = {phase: self._switchboard.team.member(name).id for phase, name in order.agents.items()}
        order = order.model_copy(
            update={"request": order.request or await self._latest_request(order), "agents": agents}
        )
        order = with_secrets(order, earlier.order if earlier else None)
        workspace = self._workspace(order.project)
        workspace.check()
        origin = await self._origin(earlier, workspace) if earlier else None
        async with workspace.looking(origin) if origin else nullcontext(workspace) as found:
            toolchain = await toolchain_for(order, found, self.toolchains)
        result = Build(id=new_id(), project=order.project, path=str(workspace.path), lang=toolchain.name)
        result.phase, result.ordered_at = order.phase, now()
        return State(order=order, build=result, origin=origin), toolchain

    async def _latest_request(self, order: Order) -> str:
        for state in await self.store.latest(order.project):
            if state.base_commit:
                return state.order.request
        raise InvalidInput(f"{order.project} has no earlier request. Say what it should do.")

    async def _origin(self, state: State, workspace: Workspace) -> Origin:
        if workspace.path.exists():
            raise Conflict(
                f"{workspace.path.name} exists, and a copy needs a new project. Choose another name."
            )
        source = self._workspace(state.build.project)
        if not (state.base_commit and await source.has(state.base_commit)):
            raise Conflict(f"{source.path} does not hold what that build started from. Start without a copy.")
        return Origin(str(source.git.repository), state.base_commit)

    async def _enqueue(self, state: State, toolchain: Toolchain) -> None:
        if len(self._tasks) >= MOST_WAITING:
            raise Busy(f"{MOST_WAITING} builds are waiting. Try again later, or cancel some.")
        if missing := await toolchain.missing():
            raise Unavailable(missing)
        journal, stop = Journal(self.store, state), asyncio.get_running_loop().create_future()
        crew = Crew(self._switchboard, journal, await self.store.steps(state.build.id))
        runner = Runner(crew, journal, self._workspace(state.build.project), toolchain)
        await journal.note("Waiting for an earlier build" if self._tasks else "Accepted")
        self._tasks[state.build.id] = asyncio.create_task(self._see_through(journal, runner, stop)), stop

    async def _stop(self, build_id: str, status: Status) -> None:
        if build_id in self._tasks:
            task, stop = self._tasks[build_id]
            if not stop.done():
                stop.set_result(status)
            await asyncio.shield(task)

    async def _see_through(self, journal: Journal, runner: Runner, stop: asyncio.Future[Status]) -> None:
        """Only the work is ever cancelled, never the tidying up after it."""
        result = journal.state.build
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
            while not (await self._store_result(journal) or stop.done()):
                await asyncio.wait([stop], timeout=RETRY_SECONDS)
        finally:
            del self._tasks[result.id]
            if has_turn:
                self._turn.release()

    async def _store_result(self, journal: Journal) -> bool:
        """An outcome that is not in the record is not given. Resuming finds it again, with no model."""
        result = journal.state.build
        try:
            await journal.note(f"{result.status.capitalize()}. {result.summary} {result.error or ''}")
        except (Unavailable, OSError) as error:
            result.status, result.error = "interrupted", f"Its result could not be stored. {error}"
            self.store.unstored[result.id] = journal.state
            return False
        return True
