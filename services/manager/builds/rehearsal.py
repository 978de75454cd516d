"""What an order would send and change, found by the very code that would do it. Nothing is sent or stored."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from services.manager.builds.assignment import texts
from services.manager.builds.crew import Crew
from services.manager.builds.edits import out_of_bounds
from services.manager.builds.job import Job
from services.manager.builds.journal import Journal
from services.manager.builds.loop import build
from services.manager.builds.runner import SCREENSHOT, open_job, starting_files
from services.manager.builds.store import State, Store
from services.manager.builds.toolchains.toolchain import Toolchain
from services.manager.builds.workspace import Workspace
from services.manager.switchboard import Switchboard
from shared.builds import Impact, Preview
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


@asynccontextmanager
async def rehearsal(
    switchboard: Switchboard, store: Store, state: State, workspace: Workspace, toolchain: Toolchain
) -> AsyncIterator[Job]:
    journal = _SilentJournal(store, state)
    async with workspace.looking(state.origin) as seen:
        commit = await seen.snapshot()
        seen.known = await seen.files(commit)
        base = starting_files(state.order, toolchain, seen.known)
        yield await open_job(_IdleCrew(switchboard, journal, {}), journal, seen, toolchain, commit, base)


async def first_prompt(job: Job) -> Preview:
    try:
        await build(job)
    except _Previewed as first:
        return first.preview
    raise InvalidInput("That order would send nothing to a model. Choose another phase.")


def impact(job: Job) -> Impact:
    work = job.work
    found = {} if job.journal.state.origin else job.workspace.known
    replaced = [path for path in found if found[path] != work.base.get(path)]
    writable = {path for path in texts(found) if not out_of_bounds(work, path, None)}
    if work.order.phase in (None, "test"):
        writable.update(work.team_tests(found))
    if work.toolchain.name == "web":
        writable.add(SCREENSHOT)
    return Impact(
        replaced=replaced, may_change=[path for path in found if path in writable and path not in replaced]
    )
