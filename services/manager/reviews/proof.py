"""CodeQualifier writes a test for what it has found, and running that decides whether it is proved."""

import re

from services.manager.builds.edits.replies import whole_tests
from services.manager.builds.environment.results import Case, Tested
from services.manager.builds.evidence.suite import failures
from services.manager.builds.job import Job
from services.manager.builds.repository.outline import definitions
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.writing import Writing, write
from services.manager.reviews.excerpts import Excerpt, function_at
from services.manager.reviews.prompts import Wording
from services.manager.reviews.regressions import places_in
from services.manager.reviews.revisions import Difference
from shared.reviews import Finding, Proof

# A small model goes on to further tests, of which the whole ones are kept.
TEST_TOKENS = 250
_SLIP = re.compile(r"\b(?!Assertion)[A-Z]\w*(?:Error|Exception):")


async def prove(
    job: Job, words: Wording, difference: Difference, known: Tested, excerpt: Excerpt, finding: Finding
) -> Proof | None:
    """`known` is the run of the repository's own tests, with the change."""
    toolchain, after = job.work.toolchain, difference.after
    if toolchain.is_page or not (toolchain.test_framework and toolchain.is_source(finding.path)):
        return None
    path, old_ids = toolchain.test_path(finding.path, after), {case.id for case in known.cases}

    async def cases(tree: Tree) -> list[Case]:
        """Some runners run all their tests. The new ones may never end, if that is the bug."""
        tested = await job.examiner.test(tree, [path], 3 * known.seconds + 30)
        return [case for case in tested.cases if case.id not in old_ids]

    async def why_useless(tree: Tree) -> str | None:
        """A test that passes is not sent back, or the model would go on until it had written a wrong one."""
        if any("::" in case.id for case in await cases(tree)):
            return None
        return words.not_run.format(path=path, output=failures(await cases(tree)))

    task = words.prove.format(
        line=finding.line, problem=finding.problem, path=path, framework=toolchain.test_framework
    )
    agent = job.crew.agent_for("test")
    step = Writing(agent, job.prompts.system.test, [excerpt.after, task], "Write a test.", path)
    step.opening = toolchain.test_opening(finding.path, after)
    step.max_tokens = max(TEST_TOKENS, await job.context(agent) // 32)
    step.vet, step.tidy = why_useless, lambda reply: whole_tests(reply, path)
    if not (draft := await write(job, step, after)):
        return None
    failing = [case for case in await cases(draft) if case.status == "failed"]
    if failing and _is_new_code(difference, finding):
        # There is nothing to compare with, so only a slip in the test itself can be ruled out.
        failing = [case for case in failing if _blames(case, finding.path)]
    elif failing:
        without = await cases(difference.before.with_files({path: draft.read(path)}))
        failing = [
            case for case in failing if any(one.id == case.id and one.status == "passed" for one in without)
        ]
    return Proof(test=failing[0].id, output=failing[0].message, code=draft.text(path)) if failing else None


def _is_new_code(difference: Difference, finding: Finding) -> bool:
    old, new = difference.texts(finding.path)
    function = function_at(finding.path, new, finding.line)
    earlier = {one.qualified for one in definitions(finding.path, old)}
    return not old or bool(function and function.qualified not in earlier)


def _blames(case: Case, path: str) -> bool:
    """Whether an assertion failed, or an error arose in that file."""
    return not _SLIP.search(case.message) or any(named == path for named, _ in places_in(case.message))
