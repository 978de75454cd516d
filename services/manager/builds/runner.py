"""Taking one order from its opening checks to its result, however it ends."""

import asyncio
import logging
import time
from collections.abc import Mapping
from pathlib import PurePosixPath

from services.manager.builds.assignment import Assignment, language_of, texts
from services.manager.builds.briefing import Prompts
from services.manager.builds.checks.evidence import Version, outcome
from services.manager.builds.checks.examine import Examiner
from services.manager.builds.crew import Crew, Stopped
from services.manager.builds.git import OWNER
from services.manager.builds.job import Job
from services.manager.builds.journal import Journal
from services.manager.builds.loop import build
from services.manager.builds.masks import without_secrets
from services.manager.builds.toolchains.toolchain import Files, Toolchain
from services.manager.builds.workspace import Workspace, is_plain_path
from shared.builds import Check, Language, Order, Status
from shared.errors import HomecrewError, InvalidInput
from shared.moderation.secrets import mask
from shared.text import one_line

log = logging.getLogger(__name__)
SCREENSHOT = "screenshot.png"
LONGEST_HEADLINE = 200


async def toolchain_for(order: Order, workspace: Workspace, known: Mapping[Language, Toolchain]) -> Toolchain:
    """Also finds what is wrong with an order, while no model time has been spent on it."""
    Prompts(workspace.path)
    existing = [] if order.fresh else await asyncio.to_thread(workspace.names)
    toolchain = known[language_of(order, existing)]
    for name in order.tests:
        if not (is_plain_path(name) and toolchain.is_test(_placed(toolchain, name))):
            example = PurePosixPath(
                toolchain.test_path("Name.java" if "java" in toolchain.name else "name.py")
            )
            raise InvalidInput(f"{name[:80]} is not a {toolchain.name} test. Name it like {example.name}.")
    if order.phase in ("verify", "test") and not any(map(toolchain.is_source, existing)):
        raise InvalidInput(f"{order.project} has no code to {order.phase}. Build it first.")
    return toolchain


def _placed(toolchain: Toolchain, name: str) -> str:
    """Pytest finds tests by their names, which the user's file need not have."""
    return f"test_{name}" if name.endswith(".py") and not toolchain.is_test(name) else name


def starting_files(order: Order, toolchain: Toolchain, found: Files) -> Files:
    tests = {_placed(toolchain, name): code for name, code in order.tests.items()}
    # Without its .gitignore, whatever the user kept out of the history would be committed.
    kept = {path: found[path] for path in found if not order.fresh or path.endswith(".gitignore")}
    return {**kept, **tests}


async def open_job(
    crew: Crew, journal: Journal, workspace: Workspace, toolchain: Toolchain, commit: str, base: Files
) -> Job:
    order = journal.state.order
    given = starting_files(order, toolchain, {})
    tests = [path for path in base if toolchain.is_test(path)]
    users = [path for path in tests if path in given or not await workspace.is_the_teams(path, commit)]
    work = Assignment(order, toolchain, base, frozenset(users))
    nothing = Version(base)
    nothing.add(Check(kind="code", ok=False, summary="No usable code was written."))
    prompts = Prompts(workspace.path, order.prompts)
    return Job(work, crew, journal, workspace, prompts, Examiner(work), nothing)


class Runner:
    def __init__(self, crew: Crew, journal: Journal, workspace: Workspace, toolchain: Toolchain) -> None:
        self._crew = crew
        self._journal = journal
        self._workspace = workspace
        self._toolchain = toolchain
        self._job: Job | None = None
        self._state = journal.state

    async def run(self) -> None:
        """Whatever stops the build is kept as its error."""
        state, started = self._state, time.monotonic()
        try:
            async with asyncio.timeout(state.order.max_seconds):
                self._job = await self._open()
                await build(self._job)
        except TimeoutError:
            state.build.error = "The limit on time was reached. Resume the build, or raise --max-seconds."
        except (Stopped, HomecrewError) as error:
            state.build.error = str(error)
        except OSError as error:
            place = error.filename or "the disk"
            state.build.error = f"Cannot use {place}: {error.strerror}. Put that right, then resume."
        except Exception:
            log.exception("Build %s failed unexpectedly", state.build.id)
            state.build.error = "Homecrew failed unexpectedly. The manager's log has the details."
        finally:
            state.build.usage.seconds = round(state.build.usage.seconds + time.monotonic() - started, 1)

    async def conclude(self, status: Status | None) -> None:
        """Leave the best version in the folder, and give the build its status unless it is given one."""
        result, job = self._state.build, self._job
        # A resumed build that was stopped while catching up has later work in its folder than in hand.
        is_behind, self._journal.replaying = self._journal.replaying and bool(result.error), False
        result.status, result.summary = "failed", "Nothing was finished."
        if job and not is_behind:
            verdict = outcome(job.best)
            result.status, result.rests_on, result.summary = verdict.status, verdict.rests_on, verdict.summary
            checks = [check for check in job.best.checks.values() if check.summary]
            result.checks = [without_secrets(check) for check in checks]
            changed = [
                text for path, text in texts(job.best.files).items() if text != job.work.base.get(path)
            ]
            result.usage.files, result.usage.lines = len(changed), sum(text.count("\n") for text in changed)
            await self._keep(job)
        result.status = status or result.status

    async def _keep(self, job: Job) -> None:
        if job.best.files is job.work.base and self._workspace.known == job.work.base:
            return
        picture = {SCREENSHOT: job.best.screenshot} if job.best.screenshot else {}
        try:
            files = {**job.best.files, **picture}
            self._state.last_commit = await self._workspace.save(files, "Keep the best version")
        except (HomecrewError, OSError) as error:
            result = self._state.build
            result.rests_on, result.summary = (
                "nothing",
                "The folder may not hold the version that was checked.",
            )
            result.status, result.error = "failed", f"The project could not be saved: {error}"

    async def _open(self) -> Job:
        state, workspace = self._state, self._workspace
        if state.base_commit is None:
            await self._journal.note("Checking the request")
            await self._crew.admit()
            state.build.headline = mask(one_line(state.order.request))[:LONGEST_HEADLINE]
            await workspace.open(state.origin)
            workspace.known = await workspace.files(await workspace.hold())
            files = starting_files(state.order, self._toolchain, workspace.known)
            subject = "Start afresh" if state.order.fresh else "Add the owner's tests"
            state.base_commit = await workspace.save(files, subject, OWNER)
            await self._journal.note(
                f"Building {state.order.project} ({self._toolchain.name})", state.order.request
            )
        else:
            await self._journal.note("Going on from where it stopped")
        base = await workspace.files(state.base_commit)
        await workspace.recall(state.base_commit)
        job = await open_job(self._crew, self._journal, workspace, self._toolchain, state.base_commit, base)
        state.prompts = {name: mask(text) for name, text in job.prompts.system}
        return job
