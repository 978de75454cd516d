"""CodeQualifier reads the program and its output, and approves or asks for changes."""

import itertools

from services.manager.builds import replies, tools
from services.manager.builds.checks.evidence import Version
from services.manager.builds.job import Job
from services.manager.builds.phases.phase import repair
from services.manager.builds.toolchains.toolchain import Files
from services.manager.builds.writing import MOST_TURNS
from shared.builds import Check, PhaseName
from shared.models.chat import ToolCall, Turn

REVIEW_TOKENS = 250


class Verify:
    name: PhaseName = "verify"

    def __init__(self, job: Job) -> None:
        self._job = job
        self._start = job.best
        self._is_settled = False

    def rounds(self) -> int:
        return 2

    def is_done(self, versions: list[Version]) -> bool:
        return self._is_settled or bool(versions and self.choose(versions) is not versions[-1])

    def choose(self, versions: list[Version]) -> Version:
        """An opinion never outranks a check, so a revision stands only if it does no worse."""
        for earlier, revision in itertools.pairwise([self._start, *versions]):
            revision.succeeding(earlier)
        return max(reversed([self._start, *versions]), key=lambda version: version.score)

    async def propose(self, versions: list[Version]) -> Files | None:
        job, version = self._job, self._job.best
        approves, text = await self._review(version)
        verdict = {True: "approves", False: "asks for changes", None: "gave no clear verdict"}[approves]
        review = Check(kind="review", ok=bool(approves), summary=f"The reviewer {verdict}.", output=text)
        await job.journal.once(review.summary, text)
        if approves is not None:
            version.add(review)
        faults = [*version.faults, *([review] if approves is False else [])]
        files = await repair(job, version, faults) if faults else None
        self._is_settled = files is None or files == version.files
        return None if self._is_settled else files

    async def _review(self, version: Version) -> tuple[bool | None, str]:
        job, prompts, agent = self._job, self._job.prompts, self._job.crew.agent_for("verify")
        task = prompts.task("review", house_rules=prompts.system.house_rules)
        sources, checks = job.work.sources(version.files), list(version.checks.values())
        prompt = await job.prompt(
            agent,
            prompts.system.verify,
            task,
            REVIEW_TOKENS,
            files=sources,
            checks=checks,
            has_tools=True,
        )
        prompt.tools = tools.specifications(tools.READERS_TOOLS)
        unclear: list[str] = []
        used: list[ToolCall] = []
        for turn in range(MOST_TURNS):
            key = job.key(f"review/{turn}", version.files)
            completion = await job.crew.ask(agent, key, "Review the code.", prompt)
            calls = replies.read(completion, (), None).calls[:5]
            if tools.are_worth_using(calls, used):
                results = [await tools.use(job.work, version.files, call) for call in calls]
                await job.tell_calls(agent, calls, results)
                feedback = "\n\n".join(results)
            elif (approves := replies.verdict(completion.text)) is not None or unclear:
                return approves, "\n".join([*unclear, completion.text]).strip()
            else:
                unclear.append(completion.text)
                feedback, prompt.max_tokens = prompts.task("review_again"), 20
            said = completion.text or "\n".join(call.model_dump_json() for call in calls)
            prompt.turns += [Turn(role="assistant", content=said), Turn(role="user", content=feedback)]
        return None, ""
