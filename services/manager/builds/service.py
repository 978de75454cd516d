"""The queue of builds. One runs at a time, since checks and a model that share a processor both crawl."""

import asyncio
import hashlib
import os
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple, Self

from services.manager.builds.advice import next_steps
from services.manager.builds.briefing import Prompts
from services.manager.builds.crew import USUAL_AGENTS, Crew, say
from services.manager.builds.delivery import Delivery
from services.manager.builds.dryrun import dry_run, first_prompt, impact
from services.manager.builds.environment.environment import Environments
from services.manager.builds.job import Job
from services.manager.builds.journal import Journal
from services.manager.builds.masks import has_mask, with_secrets, without_secrets
from services.manager.builds.opening import checks_for, toolchain_for
from services.manager.builds.questions import NOT_ASKED, Questions
from services.manager.builds.repository.checkout import Checkout
from services.manager.builds.repository.project import Origin, Project
from services.manager.builds.repository.revision import Revision
from services.manager.builds.retesting import change_tests, tests_of
from services.manager.builds.runner import Runner, headline_of
from services.manager.builds.store import State, Store
from services.manager.builds.turn import Turn
from services.manager.recordings.record import Record
from services.manager.recordings.transcripts import save_transcript
from services.manager.switchboard import Switchboard
from shared.builds import Answer, Build, BuildTest, Defaults, Impact, Order, Preview, Retest, Status
from shared.errors import Busy, Conflict, Forbidden, InvalidInput, NotFound, Unavailable
from shared.locks import Locks
from shared.messages import Message, new_id, now
from shared.settings import Settings

MOST_WAITING = 50
RETRY_SECONDS = 2
_INTERRUPTED = "The manager stopped during this build. Resume it."
_UNDER_WAY = "That build is still under way. Wait for it, or cancel it."


class _UnderWay(NamedTuple):
    task: asyncio.Task[None]
    stop: asyncio.Future[Status]
    questions: Questions


class Builds:
    def __init__(self, settings: Settings, record: Record, switchboard: Switchboard) -> None:
        self._settings = settings
        self._record = record
        self._switchboard = switchboard
        self._environments = Environments(settings, turn=switchboard.scheduler.quiet)
        # Trying a toolchain takes a moment, and an order must not wait for a busy model to get its answer.
        self._toolchains = Environments(settings)
        self.store = Store(record)
        self.root = (settings.home / "workspace").resolve()
        self._processor = asyncio.Lock()
        self._projects = Locks()
        self._admitting = asyncio.Lock()
        self._ordering = Locks()
        self._tasks: dict[str, _UnderWay] = {}

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings, record: Record, switchboard: Switchboard) -> AsyncIterator[Self]:
        builds = cls(settings, record, switchboard)
        for state in await builds.store.unfinished():
            state.build.status, state.build.error, state.build.question = "interrupted", _INTERRUPTED, None
            await Journal(builds.store, state).note(_INTERRUPTED)
        try:
            yield builds
        finally:
            await asyncio.gather(*(builds._stop(build_id, "interrupted") for build_id in list(builds._tasks)))

    async def get(self, build_id: str) -> Build:
        state = await self.store.get(build_id)
        return _advised(state, await self._obstacle(state) if state.build.is_over else None)

    async def latest(self, project: str | None) -> list[Build]:
        states = await self.store.latest(project)
        return [_advised(state, _taken_over(state, states)) for state in states]

    async def repositories(self, *, is_local: bool) -> list[str]:
        """Those of the latest builds, and then those that the operator has listed."""
        used = [state.build.repo for state in await self.store.latest()] if is_local else []
        known = dict.fromkeys([*filter(None, used), *map(str, self._settings.repositories)])
        return list(filter(os.path.isdir, known))

    async def defaults(self, order: Order, *, is_local: bool) -> Defaults:
        """A copy has the prompts that its original's project had."""
        prompts = Prompts((await self.checkout_for(order, is_local)).folder).system.model_dump()
        if order.start_from:
            first = await self.store.get(order.start_from)
            self.check_listed(first.build.repo, is_local)
            prompts |= {name: text for name, text in first.prompts.items() if name not in first.order.prompts}
        return Defaults(prompts=prompts, agents=USUAL_AGENTS)

    async def tests(self, build_id: str) -> list[BuildTest]:
        state = await self.store.get(build_id)
        return await tests_of(state, self._delivery(state))

    async def files(self, build_id: str, round_number: int | None = None) -> Revision:
        return await self._delivery(await self.store.get(build_id)).revision(round_number)

    async def patch(self, build_id: str) -> bytes:
        return await self._delivery(await self.store.get(build_id)).patch()

    async def start(self, order: Order, *, is_local: bool, key: str | None = None) -> Build:
        """`is_local` says that the operator orders it on this machine, and so may name any repository.

        The same order with the same `key` is the same build, so a caller that got no answer can send it again.
        """
        build_id = hashlib.sha256(f"{key} {order.to_json()}".encode()).hexdigest()[:32] if key else new_id()
        async with self._ordering[build_id]:
            with suppress(NotFound):
                if key:
                    return await self.get(build_id)
            state = await self._new(order, is_local)
            state.build.id = build_id
            # The other layers may have to wait for a model. If one of them objects, this is taken back.
            if not self._switchboard.words.check(state.order.request).flagged:
                state.build.headline = headline_of(state.order.request)
            self._require_room()
            await self._enqueue(state)
        return state.build

    async def resume(self, build_id: str, *, is_local: bool, interactive: bool = False) -> Build:
        async with self._admitting:
            if not (state := await self._taken_up(build_id, is_local)).build.is_resumable:
                raise Conflict(
                    f"That build is {state.build.status}, with nothing to resume. Start a new one."
                )
            state.allowances += state.build.error is None
            return await self._enqueue_again(state, interactive)

    async def retest(self, build_id: str, retest: Retest, *, is_local: bool) -> Build:
        async with self._admitting:
            state = await self._taken_up(build_id, is_local)
            await change_tests(state, self._delivery(state), retest.tests)
            # They were written with the old tests in view.
            async with self._record.transaction() as transaction:
                self.store.drop_steps(transaction, state.build.id)
            state.allowances = 1
            return await self._enqueue_again(state, retest.interactive)

    async def cancel(self, build_id: str) -> Build:
        build_id = (await self.store.get(build_id)).build.id
        await self._stop(build_id, "cancelled")
        return await self.get(build_id)

    async def apply(self, build_id: str, *, is_local: bool, undo: bool = False) -> Build:
        async with self._admitting:
            state = (await self.store.get(build_id)).model_copy(deep=True)
            self.check_listed(state.build.repo, is_local)
            if not state.build.is_over:
                raise Conflict(_UNDER_WAY)
            delivery = self._delivery(state)
            await (delivery.undo() if undo else delivery.apply())
            await Journal(self.store, state).note(
                "Its change was undone" if undo else "Its change was applied"
            )
        return await self.get(state.build.id)

    async def remark(self, build_id: str, text: str) -> Message:
        build = await self.get(build_id)
        if build.is_over and not build.is_resumable:
            raise Conflict("That build is over, so nobody would hear it. Start a new one.")
        return await say(self._switchboard, build.id, text)

    async def answer(self, build_id: str, answer: Answer, *, is_local: bool) -> Build:
        build = await self.get(build_id)
        self.check_listed(build.repo, is_local)
        if build.id not in self._tasks:
            raise Conflict(NOT_ASKED)
        await self._tasks[build.id].questions.answer(answer, partial(say, self._switchboard, build.id))
        return await self.get(build.id)

    async def preview(self, order: Order, *, is_local: bool) -> Preview:
        async with await self._dry_run(order, is_local) as job:
            return without_secrets(await first_prompt(job))

    async def impact(self, order: Order, *, is_local: bool) -> Impact:
        async with await self._dry_run(order, is_local) as job:
            return await impact(job)

    async def _obstacle(self, state: State) -> str | None:
        if has_mask(state.order, *(await self.store.steps(state.build.id)).values()):
            return "That build held a secret, and only its mask is left. Start a new one."
        return None if state.build.repo else _taken_over(state, await self.store.latest(state.build.project))

    async def _taken_up(self, build_id: str, is_local: bool) -> State:
        """A copy of a build that is over, if it can run again."""
        state = (await self.store.get(build_id)).model_copy(deep=True)
        self.check_listed(state.build.repo, is_local)
        if not state.build.is_over:
            raise Conflict(_UNDER_WAY)
        if obstacle := await self._obstacle(state):
            raise Conflict(obstacle)
        await self._stop(state.build.id, "interrupted")  # It may still be trying to store its result.
        await self._delivery(state).revision()  # Its history may be gone.
        self._require_room()
        return state

    async def _enqueue_again(self, state: State, interactive: bool) -> Build:
        state.order.interactive = interactive
        state.build.status, state.build.error = "queued", None
        await self._enqueue(state)
        return state.build

    def _delivery(self, state: State) -> Delivery:
        result = state.build
        checkout = Checkout(Path(result.repo)) if result.repo else Project(self.root / result.project)
        return Delivery(state, self.store.history_folder(result.id), checkout)

    def check_listed(self, repo: str | None, is_local: bool) -> None:
        if repo and not is_local and Path(repo).resolve() not in self._settings.repositories:
            raise Forbidden(
                "A caller from elsewhere can name only the repositories in HOMECREW_REPOSITORIES."
            )

    async def _dry_run(self, order: Order, is_local: bool) -> AbstractAsyncContextManager[Job]:
        state = await self._new(order, is_local)
        return dry_run(
            self._switchboard, self.store, state, self._delivery(state).checkout, self._environments
        )

    async def _new(self, order: Order, is_local: bool) -> State:
        checkout = await self.checkout_for(order, is_local)
        repo = str(checkout.folder) if order.repo else None
        first = await self.store.get(order.start_from) if order.start_from else None
        earlier = [state for state in await self.store.latest(repo or order.project) if state.base_commit]
        if not (order.request or earlier):
            raise InvalidInput(f"{checkout.folder.name} has no earlier request. Say what it should do.")
        agents = {phase: self._switchboard.team.member(name).id for phase, name in order.agents.items()}
        changes = {"request": order.request or earlier[0].order.request, "agents": agents, "repo": repo}
        order = with_secrets(order.model_copy(update=changes), first.order if first else None)
        result = Build(id=new_id(), project=checkout.folder.name, path=str(checkout.folder), repo=repo)
        result.phase, result.ordered_at = order.phase, now()
        state = State(
            order=order, build=result, origin=await self._origin(first, checkout, is_local) if first else None
        )
        Prompts(checkout.folder)
        async with (
            checkout.untouched(state.origin)
            if isinstance(checkout, Project)
            else nullcontext(checkout) as seen
        ):
            toolchain = toolchain_for(order, await seen.names(), checks_for(order, seen))
        if missing := await self._toolchains.missing(toolchain):
            raise Unavailable(missing)
        result.lang = toolchain.language
        return state

    async def checkout_for(self, order: Order, is_local: bool) -> Checkout:
        if order.project:
            (project := Project(self.root / order.project)).check()
            return project
        if not Path(order.repo or "").is_absolute():
            raise InvalidInput(
                "repo must be a full path, since the manager does not know your current folder."
            )
        self.check_listed(order.repo, is_local)
        checkout = await Checkout.around(Path(order.repo or ""))
        self.check_listed(str(checkout.folder), is_local)
        return checkout

    async def _origin(self, first: State, checkout: Checkout, is_local: bool) -> Origin:
        self.check_listed(first.build.repo, is_local)
        if checkout.folder.exists():
            raise Conflict(
                f"{checkout.folder.name} exists, and a copy needs a new project. Choose another name."
            )
        if not first.base_commit:
            raise Conflict("That build never started, so there is nothing to copy. Start without a copy.")
        return Origin(str((await self._delivery(first).revision()).history.directory), first.base_commit)

    def _require_room(self) -> None:
        if len(self._tasks) >= MOST_WAITING:
            raise Busy(f"{MOST_WAITING} builds are waiting. Try again later, or cancel some.")

    async def _enqueue(self, state: State) -> None:
        journal, stop = Journal(self.store, state), asyncio.get_running_loop().create_future()
        crew = Crew(self._switchboard, journal, await self.store.steps(state.build.id))
        runner = Runner(crew, journal, self._delivery(state), self._environments, Turn(self._processor))
        await journal.note("Waiting for an earlier build" if self._tasks else "Accepted")
        task = asyncio.create_task(self._see_through(journal, runner, stop))
        self._tasks[state.build.id] = _UnderWay(task, stop, runner.questions)

    async def _stop(self, build_id: str, status: Status) -> None:
        if build_id in self._tasks:
            task, stop, _ = self._tasks[build_id]
            if not stop.done():
                stop.set_result(status)
            await asyncio.shield(task)

    async def _see_through(self, journal: Journal, runner: Runner, stop: asyncio.Future[Status]) -> None:
        """Only the work is ever cancelled, never the tidying up after it."""
        result, held = journal.state.build, AsyncExitStack()

        async def run() -> None:
            # A project's next build starts from this one's result, so it cannot pass it during a question.
            if not result.repo:
                await held.enter_async_context(self._projects[result.project.casefold()])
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
            await held.aclose()
            runner.turn.give_up()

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


def _taken_over(state: State, newest_first: list[State]) -> str | None:
    if state.build.repo or not state.build.is_over:
        return None
    later = takewhile(lambda other: other.build.id != state.build.id, newest_first)
    rivals = (
        other for other in later if (other.build.project, other.build.repo) == (state.build.project, None)
    )
    if any(other.applied_commit or not other.build.is_over for other in rivals):
        return f"A later build has taken {state.build.project} over. Start a new one."
    return None


def _advised(state: State, obstacle: str | None) -> Build:
    """Both depend on what has happened since the build ended, so neither is stored."""
    build = state.build.model_copy(update={"obstacle": obstacle})
    build.next_steps = next_steps(build, state.order)
    return build
