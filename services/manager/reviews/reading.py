"""CodeQualifier reads one piece of a diff, and says what is wrong with it."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from services.manager.builds.environment.toolchain import Toolchain, matches
from services.manager.builds.job import Job
from services.manager.builds.phases.planning import ask_for
from services.manager.reviews.excerpts import Excerpt
from services.manager.reviews.prompts import Wording
from shared.reviews import Finding
from shared.spellings import ANY_CASE
from shared.text import one_line

MOST_BUGS = 3
REPLY_TOKENS = 600
LONGEST_PROBLEM = 400
_NOT_CODE = ("*.md", "*.rst", "*.adoc", "*.txt", "*.svg", "*.lock", "*-lock.*", "go.sum", "*.min.*", "*.map")
# The model server stops a small model that rambles. An answer that is longer all the same is still taken.
Sentence = Annotated[str, Field(json_schema_extra={"maxLength": 240})]


class Bug(BaseModel):
    line: int
    problem: Sentence


class Reading(BaseModel):
    difference: Sentence
    verdict: Annotated[Literal["correct", "bug"], ANY_CASE]
    bugs: list[Bug] = Field([], json_schema_extra={"maxItems": MOST_BUGS})


def is_for_reading(path: str, toolchain: Toolchain) -> bool:
    """Tests are run instead, and prose and generated files would cost a slow model more than the code."""
    return not (toolchain.is_judge(path) or matches(_NOT_CODE, path))


async def read(job: Job, words: Wording, excerpt: Excerpt, subjects: list[str]) -> list[Finding]:
    agent, system = job.crew.agent_for("verify"), job.prompts.system
    intent = words.intent.format(subjects="\n".join(subjects)) if subjects else ""
    rules = words.house_rules.format(rules=system.house_rules) if system.house_rules else ""
    prompt = await job.prompt(
        agent,
        system.verify,
        intent,
        excerpt.before,
        excerpt.after,
        rules,
        words.read,
        max_tokens=REPLY_TOKENS,
    )
    reading = await ask_for(Reading, job, agent, "Review the change.", prompt)
    if reading.verdict == "correct":
        return []
    bugs = [bug for bug in reading.bugs if bug.problem.strip()] or [Bug(line=0, problem=reading.difference)]
    findings = (
        Finding(
            path=excerpt.path, line=excerpt.nearest(bug.line), problem=one_line(bug.problem)[:LONGEST_PROBLEM]
        )
        for bug in bugs[:MOST_BUGS]
    )
    # A small model says one thing several times.
    return list({finding.problem: finding for finding in findings}.values())
