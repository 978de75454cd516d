"""The model steers itself: it searches, reads, edits and runs, and the examination answers each time it stops."""

from collections.abc import Sequence

from services.manager.builds import edits
from services.manager.builds.briefing import cut, fenced, fenced_diff
from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.suite import failures
from services.manager.builds.evidence.version import Version
from services.manager.builds.job import Job
from services.manager.builds.repository.tree import Tree
from services.manager.builds.strategies.locating.signs import locate
from services.manager.builds.strategies.writing import with_missing_imports
from services.manager.builds.tools.conversation import Conversation
from services.manager.builds.tools.toolbox import WRITERS_TOOLS, Toolbox, listing
from shared.builds import Check
from shared.models.chat import Turn, estimate_tokens

# Rounds with no gain before the search gets a turn.
PATIENCE = 3
MOST_STALLS = 3
# The first prompt is a starting point, and every token of it costs time.
OPENING_TOKENS = 2000
# A place is shown if it scores this share of the best one.
LIKELY_SHARE = 0.5


class ToolLoop:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._agent = job.crew.agent_for("generate")
        self._talk: Conversation | None = None
        self._rounds_without_gain = self._stalls = 0
        # The file of each function in the first prompt, and its header up to the parameters.
        self._headers: list[tuple[str, str]] = []
        self.is_stalled = False
        self.is_spent = job.steers.get(self._agent) is False

    async def propose(
        self, version: Version, faults: Sequence[Check], failing: Sequence[Case]
    ) -> Tree | None:
        job, agent = self._job, self._agent
        talk = self._talk = self._talk or await self._begin(version.tree, faults, failing)
        before = talk.toolbox.tree
        if not await self._edit(talk):
            job.steers.setdefault(agent, False)
            self._stall()
            return None
        result = await job.examiner.examine(with_missing_imports(before, talk.toolbox.tree))
        talk.toolbox.tree = result.tree
        told = await job.told(agent, result.faults or list(result.checks.values()))
        talk.prompt.turns.append(Turn(role="user", content=job.prompts.task("go_on", told=told)))
        self._rounds_without_gain = 0 if result.score > version.score else self._rounds_without_gain + 1
        self.is_stalled = False
        if self._rounds_without_gain >= PATIENCE:
            self._stall()
        return result.tree

    async def _edit(self, talk: Conversation) -> bool:
        """Whether it changed anything. A reply may hold edits in any form, with no tool at all."""
        work, toolbox, before = self._job.work, talk.toolbox, talk.toolbox.tree
        for _ in range(PATIENCE if self._job.steers.get(self._agent) else 2):
            reply, problem = await talk.answer(), self._job.prompts.task("nothing_changed")
            try:
                edited = edits.apply(
                    toolbox.tree,
                    reply,
                    expected=work.only_file or self._file_of(reply.text),
                    removable=work.removable(toolbox.tree),
                )
                toolbox.tree = work.check_edits(toolbox.tree, edited)
            except edits.Refused as refused:
                problem = str(refused)
            else:
                if toolbox.tree.key != before.key:
                    return True
            await self._job.journal.once(f"Not written: {problem.splitlines()[0]}", problem)
            talk.prompt.turns.append(Turn(role="user", content=problem))
        return toolbox.tree.key != before.key

    def _file_of(self, reply: str) -> str | None:
        """A reply that names no file may define a function that just one of those shown has."""
        paths = {path for path, header in self._headers if header in reply}
        return paths.pop() if len(paths) == 1 else None

    def _stall(self) -> None:
        self._talk, self._rounds_without_gain, self.is_stalled = None, 0, True
        self._stalls += 1
        self.is_spent = self._stalls >= MOST_STALLS or not self._job.steers.get(self._agent)

    async def _begin(self, tree: Tree, faults: Sequence[Check], failing: Sequence[Case]) -> Conversation:
        job, work, agent = self._job, self._job.work, self._agent
        context = await job.context(agent)
        told = await job.told(agent, [one for one in faults if one.kind != "code"]) or job.redact(
            failures(failing)
        )
        room, parts = min(OPENING_TOKENS, context // 5), [cut(listing(tree, ""), context // 20)]
        documents = [
            path for path in work.wanted_files if path in tree and not work.toolchain.is_source(path)
        ]
        excerpts = [fenced(path, tree.text(path) or "") for path in documents]
        places = await locate(job, tree, failing, told)
        for place in (place for place in places if place.score >= places[0].score * LIKELY_SHARE):
            if (one := place.definition) and one.kind == "function":
                header = (tree.text(place.path) or "").split("\n")[one.header - 1].strip()
                self._headers.append((place.path, f"{header.partition(one.name)[0]}{one.name}("))
            excerpts.append(
                fenced(place.path, place.text(tree), f"{place.path}, lines {place.start} to {place.end}")
            )
        for excerpt in excerpts:
            if estimate_tokens(excerpt) <= room:
                parts.append(excerpt)
                room -= estimate_tokens(excerpt)
        if tree.changes and not work.is_new:
            parts.append(await fenced_diff("The change so far", tree, context // 10))
        prompt = await job.prompt(
            agent, job.prompts.system.generate, *parts, told, job.prompts.task("change")
        )
        return Conversation(job, agent, "Work on the code.", prompt, Toolbox(job, tree, WRITERS_TOOLS), True)
