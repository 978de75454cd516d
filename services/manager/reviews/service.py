"""Taking a review from its order to its result. It uses a build's parts, but changes nothing and is no build."""

import asyncio
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Any

from services.manager.builds.crew import Crew, Stopped
from services.manager.builds.environment.environment import Environments
from services.manager.builds.journal import Journal
from services.manager.builds.masks import without_secrets
from services.manager.builds.opening import open_job, take_snapshot
from services.manager.builds.questions import Questions
from services.manager.builds.repository.checkout import Checkout
from services.manager.builds.repository.tree import Tree
from services.manager.builds.service import Builds
from services.manager.builds.store import State, Store
from services.manager.builds.turn import Turn
from services.manager.conversations.streaming import Watcher
from services.manager.manager import Manager
from services.manager.recordings.record import Transaction
from services.manager.reviews.course import review
from services.manager.reviews.revisions import Difference, span_of
from shared.builds import Build, Order
from shared.clock import awake_timeout
from shared.errors import Failed, HomecrewError, Unavailable, error_for
from shared.messages import new_id
from shared.models.chat import Completion
from shared.moderation.secrets import mask
from shared.reviews import Review, ReviewOrder
from shared.text import one_line
from shared.tracing import workflow_span

REQUEST = "Review this change."


class _NoStore(Store):
    """The thread holds a review's messages, and there is nothing to resume."""

    def put(self, transaction: Transaction, state: State) -> None:
        pass

    def put_step(self, transaction: Transaction, build_id: str, key: str, completion: Completion) -> None:
        pass


class _Progress(Journal):
    def __init__(self, store: Store, state: State, watch: Watcher | None) -> None:
        super().__init__(store, state)
        self._watch = watch

    async def note(self, text: str, details: str = "", *, agent: str | None = None, **_: Any) -> None:
        """A step has been announced by the time that its agent is asked."""
        if self._watch and not agent:
            self._watch("step", {"id": self.state.build.id, "text": mask(one_line(text))})


class Reviews:
    def __init__(self, manager: Manager, builds: Builds) -> None:
        self._manager = manager
        self._builds = builds
        self._environments = Environments(manager.settings, turn=manager.scheduler.quiet)
        self._processor = asyncio.Lock()

    async def run(self, given: ReviewOrder, watch: Watcher | None, *, is_local: bool) -> Review:
        order = Order(request=REQUEST, repo=given.repo, check=given.check, max_tokens=sys.maxsize)
        checkout = await self._builds.checkout_for(order, is_local)
        repo = str(checkout.folder)
        result = Review(id=new_id(), repo=repo, revisions=given.revisions)
        state = State(
            order=order, build=Build(id=result.id, project=checkout.folder.name, path=repo, repo=repo)
        )
        journal = _Progress(_NoStore(self._manager.record), state, watch)
        if self._processor.locked():
            await journal.note("Waiting for an earlier review")
        async with self._processor:
            began = time.monotonic()
            try:
                with workflow_span("review", result.id):
                    async with awake_timeout(given.max_seconds):
                        await self._review(checkout, journal, result)
            except TimeoutError:
                result.incomplete = (
                    "The limit on time was reached. Review less at once, or raise --max-seconds."
                )
            except Stopped as error:
                raise Failed(str(error).replace("then resume", "then try again")) from error
        result.usage = state.build.usage.model_copy(update={"seconds": round(time.monotonic() - began, 1)})
        return await self._conclude(result)

    async def _review(self, checkout: Checkout, journal: Journal, result: Review) -> None:
        state, span = journal.state, await span_of(checkout.git, result.revisions)
        async with AsyncExitStack() as opened:
            folder = Path(opened.enter_context(tempfile.TemporaryDirectory()))
            history = opened.enter_context(await checkout.history(folder))
            if span.end:
                state.base_commit, listing = span.end, await checkout.listing()
            else:
                listing = await take_snapshot(state, checkout, history)
            after = await Tree.at(history, state.base_commit or "")
            difference = await Difference.since(span.start, after, listing.nested)
            result.changed = difference.paths
            if not result.changed:
                return
            crew = Crew(self._manager.switchboard, journal, {})
            questions = Questions(journal, Turn(asyncio.Lock()))
            job = await opened.enter_async_context(
                open_job(crew, journal, questions, checkout, history, listing, self._environments)
            )
            if missing := await self._environments.missing(job.work.toolchain):
                raise Unavailable(missing)
            await crew.admit()
            try:
                await review(job, difference, span.subjects, result)
            except HomecrewError as error:  # It may quote what the tests printed.
                raise error_for(error.status, mask(job.redact(str(error)))) from error

    async def _conclude(self, result: Review) -> Review:
        result.findings.sort(key=lambda finding: (not finding.proved, finding.path, finding.line))
        result.summary = _summary(result)
        result = without_secrets(result)
        if result.changed:
            lines = [
                f"{one.path}:{one.line}: {'proved: ' * one.proved}{one.problem}" for one in result.findings
            ]
            told = {"revisions": result.revisions, "text": "\n".join([result.summary, *lines])}
            async with self._manager.record.transaction() as transaction:
                transaction.event("review", told, result.id)
        return result


def _summary(result: Review) -> str:
    found, proved = len(result.findings), sum(finding.proved for finding in result.findings)
    said = f"{found} finding{'s' * (found > 1)}, {proved or 'none'} proved." if found else "No findings."
    if result.incomplete:
        return f"The review is incomplete. {result.incomplete}" + f" So far: {said}" * bool(found)
    hint = " To review commits, name them, as in main..HEAD." * (result.revisions == "HEAD")
    return said if result.changed else f"There is no change to review.{hint}"
