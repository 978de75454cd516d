"""The course of a build, and the one loop that its three phases run on."""

from services.manager.builds.evidence.version import Version, outcome
from services.manager.builds.job import Job
from services.manager.builds.phases.change import Change
from services.manager.builds.phases.explanation import explain
from services.manager.builds.phases.packaging import package, report
from services.manager.builds.phases.phase import Phase
from services.manager.builds.phases.planning import plan
from services.manager.builds.phases.reproduction import needs_reproduction, reproduce
from services.manager.builds.phases.review import Review
from services.manager.builds.phases.team_tests import TeamTests
from services.manager.builds.strategies.new_project import NewProject


async def work_on(job: Job, phase: Phase) -> None:
    """The build loop. An agent proposes, execution decides, and the best version so far is never lost."""
    versions: list[Version] = []
    rounds = (job.work.order.rounds or phase.rounds()) * job.journal.state.allowances
    for number in range(1, rounds + 1):
        if phase.is_done(versions):
            break
        job.place = f"{phase.name} {number}"
        if tree := await phase.propose(versions):
            versions.append(await job.examiner.examine(tree))
            job.best = phase.choose(versions)
            await job.end_round(versions[-1])


async def build(job: Job) -> None:
    """Leaves the result in `job.best`, also when it is stopped half way."""
    work, alone = job.work, job.work.order.phase
    if not work.is_new:
        await job.journal.once("Running the checks as they stand")
    job.best = await job.examiner.begin()
    if found := [check for check in job.best.checks.values() if check.kind != "code"]:
        await job.journal.once(f"Before: {' '.join(check.summary for check in found)}")
    if job.draft:
        job.place, job.best = "retest 1", await job.examiner.examine(job.draft)
        await job.end_round(job.best)
    if alone in ("verify", "test"):
        await work_on(job, Review(job) if alone == "verify" else TeamTests(job))
        return
    if not (alone or work.is_new or job.draft) and needs_reproduction(job):
        async with job.helping("a test that shows the bug"):
            await reproduce(job)
    await work_on(job, NewProject(job, await plan(job)) if work.is_new and not job.draft else Change(job))
    if alone or job.best.faults or not job.best.tree.changes:
        return
    if job.best.satisfies_user and job.best.fails("team_tests"):
        job.best = await job.examiner.examine(
            job.best.tree.with_files(dict.fromkeys(work.new_tests(job.best.tree)))
        )
    # More rounds after a pass do harm, so a small request stops once the weaker evidence could add nothing.
    is_settled = work.only_file and (outcome(job.best).status == "verified" or any(job.best.answers))
    is_decided = job.is_guessing and job.best.tests_were_asked_for and not work.is_new
    if job.prompts.has_own_review or not (is_settled or is_decided or work.stub):
        async with job.helping("a review"):
            await work_on(job, Review(job))
    elif is_decided:
        async with job.helping("a word on what was wrong"):
            await explain(job)
    if not (is_settled or job.best.satisfies_user or job.best.team_tests_prove or job.reproductions):
        async with job.helping("the team's tests"):
            await work_on(job, TeamTests(job))
    job.place = "finish"
    if work.is_new and not work.only_file:
        async with job.helping("packaging"):
            job.best.tree = await package(job)
    if job.prompts.has_own_report:
        async with job.helping("the Overseer's report"):
            await report(job)
