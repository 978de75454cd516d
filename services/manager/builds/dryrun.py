"""What an order would send and change, found by the very code that would do it. Nothing is sent or stored."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from services.manager.builds.crew import Crew
from services.manager.builds.environment.environment import Environments
from services.manager.builds.job import Job
from services.manager.builds.journal import Journal
from services.manager.builds.loop import build
from services.manager.builds.opening import open_job, take_snapshot
from services.manager.builds.questions import Questions
from services.manager.builds.repository.checkout import Checkout
from services.manager.builds.repository.project import Project
from services.manager.builds.store import State, Store
from services.manager.builds.turn import Turn
from services.manager.switchboard import Switchboard
from shared.builds import Impact, Preview, Question
from shared.errors import InvalidInput
from shared.models.chat import Completion, Prompt


class _Previewed(Exception):
    def __init__(self, preview: Preview) -> None:
        self.preview = preview


class _SilentJournal(Journal):
    def is_first(self, name: str) -> bool:
        return False


class _IdleCrew(Crew):
    async def ask(self, agent: str, key: str, task: str, prompt: Prompt) -> Completion:
        raise _Previewed(Preview(agent=agent, prompt=prompt))


class _NoQuestions(Questions):
    async def ask(self, question: Question) -> str:
        return question.default


@asynccontextmanager
async def dry_run(
    switchboard: Switchboard, store: Store, state: State, checkout: Checkout, environments: Environments
) -> AsyncIterator[Job]:
    journal = _SilentJournal(store, state)
    async with AsyncExitStack() as opened:
        if isinstance(checkout, Project):
            checkout = await opened.enter_async_context(checkout.untouched(state.origin))
        history = opened.enter_context(
            await checkout.history(Path(opened.enter_context(tempfile.TemporaryDirectory())))
        )
        listing = await take_snapshot(state, checkout, history)
        crew, questions = _IdleCrew(switchboard, journal, {}), _NoQuestions(journal, Turn(asyncio.Lock()))
        async with open_job(crew, journal, questions, checkout, history, listing, environments) as job:
            yield job


async def first_prompt(job: Job) -> Preview:
    try:
        await build(job)
    except _Previewed as first:
        return first.preview
    raise InvalidInput(
        "That order would send nothing to a model: no test fails, or the phase has nothing to do."
    )


async def impact(job: Job) -> Impact:
    work, state = job.work, job.journal.state
    if state.origin:
        return Impact(replaced=[], may_change=[])
    changes = await work.base.history.changes(state.snapshot_commit or "", work.base.base)
    replaced = [path for path, change in changes.items() if change.before is not None]
    kept = (path for path in work.base.names if path not in changes and not path.startswith("."))
    return Impact(replaced=replaced, may_change=[path for path in kept if not work.why_untouchable(path)])
