"""CodeQualifier says what was wrong, where the tests have left a review nothing to decide."""

from services.manager.builds.briefing import cut, fenced_diff
from services.manager.builds.job import Job
from shared.builds import Check
from shared.models.chat import Turn

DIFF_TOKENS, FAILURE_TOKENS, SENTENCE_TOKENS = 300, 40, 60


async def explain(job: Job) -> None:
    agent, version, job.place = job.crew.agent_for("verify"), job.best, "verify 1"
    failure = job.examiner.suite.required[0].message.rpartition("\n")[2]
    parts = [cut(failure, FAILURE_TOKENS), await fenced_diff("The change", version.tree, DIFF_TOKENS)]
    prompt = await job.prompt(
        agent,
        job.prompts.system.verify,
        *parts,
        job.prompts.task("explain"),
        max_tokens=SENTENCE_TOKENS,
        is_brief=True,
    )
    start = job.prompts.task("explanation") if (await job.crew.facts(agent)).continues else ""
    prompt.turns += [Turn(role="assistant", content=start)] * bool(start)
    prompt.stop = [". ", ".\n"]
    reply = await job.crew.ask(agent, job.key("explanation", version.tree), "Review the code.", prompt)
    if not reply.cut_off and reply.text.strip() and "```" not in reply.text:
        sentence = f"{start}{reply.text}".strip().removesuffix(".") + "."
        version.add(
            Check(kind="review", ok=True, summary="The reviewer says what was wrong.", output=sentence)
        )
        await job.journal.once("The reviewer says what was wrong.", sentence)
