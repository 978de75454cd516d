"""The course of a review: the repository's tests, the reading, and the proofs."""

from services.manager.builds.crew import Unusable
from services.manager.builds.job import Job
from services.manager.reviews import regressions
from services.manager.reviews.excerpts import Excerpt, excerpts_of
from services.manager.reviews.prompts import load_wording
from services.manager.reviews.proof import prove
from services.manager.reviews.reading import is_for_reading, read
from services.manager.reviews.revisions import Difference
from shared.reviews import Finding, Review

MOST_PROOFS = 5
# A model with room for more still reads a short piece more closely.
LONGEST_EXCERPT = 4000


async def review(job: Job, difference: Difference, subjects: list[str], result: Review) -> None:
    """Fills `result` as it goes, so that one which is stopped half way has what was found by then."""
    tokens = min(await job.context(job.crew.agent_for("verify")) // 4, LONGEST_EXCERPT)
    paths = [
        path
        for path in difference.paths
        if path in difference.after and is_for_reading(path, job.work.toolchain)
    ]
    excerpts = [one for path in paths for one in excerpts_of(path, *difference.texts(path), tokens)]

    await job.journal.note("Running the checks")
    tested = await job.examiner.test(difference.after)
    check, result.findings = await regressions.check(job, difference, tested, excerpts)
    result.checks = [check]
    await job.journal.note(check.summary)

    words, suspected, unread = load_wording(), list[tuple[Excerpt, Finding]](), list[str]()
    for number, excerpt in enumerate(excerpts, 1):
        await job.journal.note(f"Reading {excerpt.path} (piece {number} of {len(excerpts)})")
        try:
            found = await read(job, words, excerpt, subjects)
        except Unusable:
            unread += [excerpt.path] * (excerpt.path not in unread)
            result.incomplete = (
                f"Not all of {', '.join(unread)} was read. To see why: homecrew threads show {result.id}"
            )
            continue
        result.read += [excerpt.path] * (excerpt.path not in result.read)
        result.findings += found
        suspected += [(excerpt, finding) for finding in found]

    for excerpt, finding in suspected[:MOST_PROOFS]:
        await job.journal.note(f"Trying to prove the finding at {finding.path}:{finding.line}")
        async with job.helping("a proof"):
            finding.proof = await prove(job, words, difference, tested, excerpt, finding)
            finding.proved = finding.proof is not None
