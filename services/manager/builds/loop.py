"""The course of a build, and the one loop that its three phases run on."""

from services.manager.builds.assignment import ENTRY_POINTS
from services.manager.builds.checks.evidence import Version, outcome
from services.manager.builds.job import Job
from services.manager.builds.packaging import package
from services.manager.builds.phases.generate import Generate
from services.manager.builds.phases.phase import Phase
from services.manager.builds.phases.unit_tests import UnitTests
from services.manager.builds.phases.verify import Verify
from services.manager.builds.planning import plan
from shared.moderation.secrets import mask
from shared.personas import MANAGER

REPORT_TOKENS = 100


async def work_on(job: Job, phase: Phase) -> None:
    """The build loop. An agent proposes, execution decides, and the best version so far is never lost."""
    versions: list[Version] = []
    rounds = (job.work.order.rounds or phase.rounds()) * job.journal.state.allowances
    for number in range(1, rounds + 1):
        if phase.is_done(versions):
            break
        job.place = f"{phase.name} {number}"
        if files := await phase.propose(versions):
            versions.append(await job.examiner.examine(files))
            job.best = phase.choose(versions)
            await job.end_round(versions[-1])


async def build(job: Job) -> None:
    """Leaves the result in `job.best`, also when it is stopped half way."""
    work, alone = job.work, job.work.order.phase
    if alone in ("verify", "test"):
        job.best = await job.examiner.examine(work.base)
        await work_on(job, Verify(job) if alone == "verify" else UnitTests(job))
        return
    job.plan = await plan(job)
    if not work.only_file:
        essential = (*work.named_files, ENTRY_POINTS[work.toolchain.name])
        job.examiner.expected = [file.path for file in job.plan.files if file.path in essential]
    await work_on(job, Generate(job))
    if alone or job.best.faults:
        return
    # More rounds after a pass do harm, so a small request stops once the weaker evidence could add nothing.
    is_settled = work.only_file and (outcome(job.best).status == "verified" or any(job.best.answers))
    if job.prompts.has_own_review or not (is_settled or work.stub):
        async with job.helping("a review"):
            await work_on(job, Verify(job))
    if not is_settled:
        async with job.helping("the team's tests"):
            await work_on(job, UnitTests(job))
    if not work.only_file:
        job.place = "finish"
        async with job.helping("packaging"):
            job.best.files = {**job.best.files, **await package(job)}
        async with job.helping("the Overseer's report"):
            await _report(job)


async def _report(job: Job) -> None:
    result, checks = outcome(job.best), list(job.best.checks.values())
    task = job.prompts.task("report", status=result.status, summary=result.summary)
    brief = [check.model_copy(update={"output": ""}) for check in checks]
    prompt = await job.prompt(MANAGER, job.prompts.system.report, task, REPORT_TOKENS, files={}, checks=brief)
    completion = await job.crew.ask(MANAGER, job.key("report", job.best.files), "Report the result.", prompt)
    job.journal.state.build.report = mask(completion.text.strip())
