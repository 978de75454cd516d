"""Taking one order from its opening checks to its result, however it ends."""

import logging
import textwrap
from contextlib import AsyncExitStack

from services.manager.builds.crew import Crew, Stopped
from services.manager.builds.delivery import Delivery
from services.manager.builds.environment.environment import Environments
from services.manager.builds.evidence.verdict import without_verdict
from services.manager.builds.evidence.version import Version, outcome
from services.manager.builds.job import Job
from services.manager.builds.journal import Journal
from services.manager.builds.loop import build
from services.manager.builds.masks import without_secrets
from services.manager.builds.opening import SCREENSHOT, open_job, take_snapshot
from services.manager.builds.questions import Questions
from services.manager.builds.repository.project import Project
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.trimming import size_of
from services.manager.builds.turn import Turn
from shared.builds import FIX, Status
from shared.errors import HomecrewError
from shared.moderation.secrets import mask
from shared.text import one_line
from shared.tracing import workflow_span

log = logging.getLogger(__name__)
LONGEST_HEADLINE = 200
LONGEST_SUBJECT = 72


class Runner:
    def __init__(
        self, crew: Crew, journal: Journal, delivery: Delivery, environments: Environments, turn: Turn
    ) -> None:
        self.turn = turn
        self.questions = Questions(journal, turn)
        self._crew = crew
        self._journal = journal
        self._delivery = delivery
        self._environments = environments
        self._state = journal.state
        self._job: Job | None = None
        self._opened = AsyncExitStack()
        # Whether something outside the build, and no limit of its own, ended it.
        self._broke_off = False

    async def run(self) -> None:
        """Whatever stops the build is kept as its error."""
        state = self._state
        await self.turn.take()
        state.build.status = "running"
        try:
            async with self.turn.limited_to(state.order.max_seconds):
                with workflow_span("build", state.build.id):
                    self._job = await self._open()
                    await build(self._job)
        except TimeoutError:
            state.build.error = "The limit on time was reached. Resume the build to give it as long again."
        except (Stopped, HomecrewError) as error:
            cause = mask(self._job.redact(str(error)) if self._job else str(error))
            state.build.error, self._broke_off = cause, isinstance(error, HomecrewError)
        except OSError as error:
            state.build.error, self._broke_off = _cause(error), True
        except Exception:
            log.exception("Build %s failed unexpectedly", state.build.id)
            state.build.error, self._broke_off = (
                "Homecrew failed unexpectedly. The manager's log has the details.",
                True,
            )
        finally:
            state.build.usage.seconds = round(state.build.usage.seconds + self.turn.seconds, 1)

    async def conclude(self, status: Status | None) -> None:
        """Hand over the best version, and give the build its status unless it is given one."""
        result, job = self._state.build, self._job
        # A resumed build that was stopped while catching up has later work on record than in hand.
        is_behind, self._journal.replaying = self._journal.replaying and bool(result.error), False
        result.status, result.rests_on, result.summary = "failed", "nothing", "Nothing was finished."
        async with self._opened:
            if job and job.examiner.start and not is_behind:
                self._judge(job.best)
                try:
                    await self._hand_over(job, job.examiner.start)
                except Exception as error:
                    log.info("The result of %s could not be handed over", result.id, exc_info=True)
                    cause = _cause(error) if isinstance(error, OSError) else error
                    result.status, result.error = "failed", f"The result could not be handed over. {cause}"
        result.status = status or result.status

    def _judge(self, best: Version) -> None:
        result, verdict = self._state.build, outcome(best)
        result.status, result.rests_on, result.summary = (
            verdict.status,
            verdict.rests_on,
            mask(verdict.summary),
        )
        result.checks = [without_secrets(check) for check in best.checks.values() if check.summary]
        result.places = result.places if best.faults else []
        if (
            self._broke_off
            and verdict.status != "failed"
            and not (verdict.status == "verified" and best.tests_were_asked_for)
        ):
            result.status, result.summary = "interrupted", "It stopped before all its checks had run."

    async def _hand_over(self, job: Job, start: Version) -> None:
        state, work, best = self._state, job.work, job.best
        tree = best.tree
        state.build.usage.files, state.build.usage.lines = len(tree.changes), size_of(work.base, tree)
        is_ours = SCREENSHOT not in tree or SCREENSHOT in work.teams_files
        if best.screenshot and tree.changes and is_ours and not work.order.repo:
            tree = tree.with_files({SCREENSHOT: best.screenshot})
        state.last_commit, state.message = await tree.commit(), mask(_message(job))
        await self._delivery.publish()
        # Work that still fails replaces only nothing, or what failed worse.
        is_first = work.is_new and not await self._delivery.replaces_code(work.toolchain.is_source)
        is_better = (
            not best.faults
            or is_first
            or (best.progress > start.progress and not best.broken and not work.is_new)
        )
        if not work.order.repo and tree.changes and is_better and not (best.doubts or state.build.applied):
            await self._delivery.apply()

    async def _open(self) -> Job:
        state, delivery = self._state, self._delivery
        is_resumed = state.base_commit is not None
        await self._journal.note("Going on from where it stopped" if is_resumed else "Checking the request")
        if not is_resumed:
            await self._crew.admit()
            state.build.headline = headline_of(state.order.request)
        checkout = delivery.checkout
        if isinstance(checkout, Project) and not is_resumed:
            await checkout.create(state.origin)
        history = self._opened.enter_context(await delivery.history())
        listing = await checkout.listing() if is_resumed else await take_snapshot(state, checkout, history)
        if isinstance(checkout, Project) and not state.head and not is_resumed:
            await checkout.keep(await Tree.at(history, state.snapshot_commit or ""), "Start the project")
            state.head = await checkout.git.resolve("HEAD")
        job = await self._opened.enter_async_context(
            open_job(
                self._crew, self._journal, self.questions, checkout, history, listing, self._environments
            )
        )
        state.prompts = {name: mask(text) for name, text in job.prompts.system}
        if not is_resumed:
            doing = "Working on" if state.order.repo else "Building"
            await self._journal.note(
                f"{doing} {state.build.project} ({job.work.toolchain.name})", state.order.request
            )
        return job


def headline_of(request: str) -> str:
    return one_line(mask(request))[:LONGEST_HEADLINE]


def _cause(error: OSError) -> str:
    return f"Cannot use {error.filename or 'the disk'}: {error.strerror}. Put that right, then resume."


def _message(job: Job) -> str:
    """The commit's. It says what was asked for, and how far the result was checked."""
    request, required, verdict = job.work.request, job.examiner.suite.required, outcome(job.best)
    subject = one_line(request.split("\n")[0].split(". ")[0]).rstrip(".:")
    if request == FIX and required:
        subject = (
            f"Make {one_line(required[0].name)}{f' and {len(required) - 1} more' * (len(required) > 1)} pass"
        )
    subject = subject if len(subject) <= LONGEST_SUBJECT else f"{subject[: LONGEST_SUBJECT - 3]}..."
    checks = "\n".join(check.summary for check in job.best.checks.values() if check.summary)
    asked = "" if request == FIX or request.rstrip(".") == subject else request
    cause = review.output if (review := job.best.checks.get("review")) and review.ok and required else ""
    body = (
        subject,
        asked,
        textwrap.fill(without_verdict(cause), LONGEST_SUBJECT),
        f"{verdict.status.capitalize()}: {verdict.summary}\n{checks}",
    )
    return "\n\n".join(filter(None, body)).replace("\0", "")
