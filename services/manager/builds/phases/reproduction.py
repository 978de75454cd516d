"""A bug that is only described gets a failing test first, so that the search has something to go by."""

from services.manager.builds.briefing import fenced
from services.manager.builds.edits.replies import whole_tests
from services.manager.builds.evidence.suite import failures
from services.manager.builds.job import Job
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.locating.signs import locate
from services.manager.builds.strategies.writing import Writing, write

LONGEST_TEST_TOKENS = 400


def needs_reproduction(job: Job) -> bool:
    """Unless a test or an example of the user's shows it already."""
    suite, start = job.examiner.suite, job.best
    is_shown = suite.required or start.failing or any(fault.kind != "code" for fault in start.faults)
    return suite.describes_a_bug and not (is_shown or job.work.order.fix or job.work.toolchain.is_page)


async def reproduce(job: Job) -> None:
    """Leaves the test in `job.best`, if one was written that fails."""
    tree, toolchain, job.place = job.best.tree, job.work.toolchain, "test 0"
    if not (places := await locate(job, tree, [], "")):
        return
    source = places[0].path
    path = toolchain.test_path(source, tree)
    task = job.prompts.task("reproduce", path=path, source=source, toolchain=toolchain)
    parts = [fenced(source, places[0].text(tree)), task]
    step = Writing(job.crew.agent_for("test"), job.prompts.system.test, parts, "Write the tests.", path)
    step.opening, step.max_tokens = toolchain.test_opening(source, tree), LONGEST_TEST_TOKENS
    step.tidy = lambda reply: whole_tests(reply, path)

    async def why_useless(draft: Tree) -> str | None:
        cases = await job.examiner.cases_in(draft, [path])
        failed = [case for case in cases if case.status == "failed"]
        if not cases or any(case.id == path or _is_own_slip(case.message, path) for case in failed):
            return f"The test in {path} does not run.\n{failures(failed)}"
        return None if failed else f"{path} passes, so it does not show the bug. Assert the right behaviour."

    step.vet = why_useless
    if draft := await write(job, step, tree):
        job.best = await job.examiner.examine(draft)
        job.examiner.target_seconds = 3 * (await job.examiner.test(draft, [path])).seconds + 5
        job.reproductions = {case.id for case in job.best.failing_team_tests}
        shown = f"{draft.text(path)}\n{failures(job.best.failing_team_tests)}"
        await job.journal.once(f"This test shows the bug: {path}", shown)


def _is_own_slip(message: str, path: str) -> bool:
    """It fails on a name of its own, before any of the program has run."""
    *frames, cause = message.split("\n")
    return cause.startswith(("NameError", "ImportError", "ReferenceError")) and all(
        path in one for one in frames
    )
