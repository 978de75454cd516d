"""CodeQualifier reads the diff and the checks, and approves or asks for changes."""

import itertools

from services.manager.builds.briefing import fenced_diff
from services.manager.builds.evidence.verdict import verdict
from services.manager.builds.evidence.version import Version
from services.manager.builds.job import Job
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.repair import Repair
from services.manager.builds.tools.conversation import Conversation
from services.manager.builds.tools.toolbox import READERS_TOOLS, Toolbox
from shared.builds import Check, PhaseName
from shared.models.chat import Turn

MOST_FILES_SHOWN = 50


class Review:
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
        return max(
            reversed([self._start, *versions]), key=lambda version: (version.score, not version.doubts)
        )

    async def propose(self, versions: list[Version]) -> Tree | None:
        job, version = self._job, self._job.best
        approves, text = await self._review(version)
        said = {True: "approves", False: "asks for changes", None: "gave no clear verdict"}[approves]
        review = Check(kind="review", ok=bool(approves), summary=f"The reviewer {said}.", output=text)
        await job.journal.once(review.summary, text)
        if approves is not None:
            version.add(review)
        # A model that needed the search to pass the tests would only spoil its patch on a second opinion.
        was_searched = version.tests_were_asked_for and not job.steers.get(job.crew.agent_for("generate"))
        is_heeded = approves is False and (job.prompts.has_own_review or not was_searched)
        faults = [*version.faults, *([review] if is_heeded else [])]
        tree = await Repair(job).propose(version, faults, version.failing) if faults else None
        self._is_settled = tree is None or tree.key == version.tree.key
        return None if self._is_settled else tree

    async def _review(self, version: Version) -> tuple[bool | None, str]:
        job, prompts, tree = self._job, self._job.prompts, version.tree
        agent = job.crew.agent_for("verify")
        context, diff, files = await job.context(agent), "", {}
        if tree.changes and not job.work.is_new:
            diff = await fenced_diff("The change", tree, context // 3)
        else:
            paths = [*job.work.named_files, *job.work.sources(tree)[:MOST_FILES_SHOWN]]
            files = {path: text for path in paths if (text := tree.text(path))}
        checks = await job.told(agent, [check for check in version.checks.values() if check.summary])
        task = prompts.task("review", house_rules=prompts.system.house_rules)
        prompt = await job.prompt(
            agent, prompts.system.verify, diff, checks, task, files=files, max_tokens=context // 8
        )
        # The list of tools is as long as a small diff, and a small model would only recite it.
        is_partial = "[...]" in diff or not all(
            text.rstrip() in prompt.turns[-1].content for text in files.values()
        )
        steers = job.steers.get(job.crew.agent_for("generate"), False)
        is_offered = is_partial or steers or job.servers.serves(agent)
        talk = Conversation(
            job, agent, "Review the code.", prompt, Toolbox(job, tree, READERS_TOOLS), is_offered
        )
        text = (await talk.answer()).text
        if (approves := verdict(text)) is None:
            talk.prompt.turns.append(Turn(role="user", content=prompts.task("review_again")))
            approves = verdict(again := (await talk.answer()).text)
            text += f"\n{again}"
        return approves, text.strip()
