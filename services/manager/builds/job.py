"""One build in progress: what its steps share."""

import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from services.manager.builds.assignment import Assignment
from services.manager.builds.briefing import Prompts, briefing, cut
from services.manager.builds.crew import Crew, Unusable
from services.manager.builds.environment.environment import Environment
from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.examiner import Examiner
from services.manager.builds.evidence.version import Version
from services.manager.builds.journal import Journal
from services.manager.builds.questions import Questions
from services.manager.builds.repository.tree import Tree
from services.manager.builds.tools.servers import ToolServers
from shared.builds import Call, Check
from shared.errors import ContextOverflow
from shared.models.chat import Completion, Prompt, ToolCall, Turn, estimate_tokens
from shared.moderation.secrets import mask

INSTRUCTIONS = "AGENTS.md"
MOST_CALLS_TOLD = 20
LONGEST_RESULT_TOLD = 2000
# For the chat template, the start of the reply, and what the user says meanwhile.
_MARGIN = 200


@dataclass
class Job:
    work: Assignment
    crew: Crew
    journal: Journal
    questions: Questions
    environment: Environment
    prompts: Prompts
    examiner: Examiner
    servers: ToolServers
    # Takes the owner's private values out of a program's output.
    redact: Callable[[str], str]
    best: Version
    # The work of this build's earlier run, where the user has changed its tests since.
    draft: Tree | None = None
    # What the Navigator says would show that a new project works.
    acceptance: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)
    # Which phase and round this is.
    place: str = "plan"
    # Whether an agent was seen to go on from a given start. Some chat templates begin a new turn.
    continues: dict[str, bool] = field(default_factory=dict)
    # Agents that were seen to call tools, and those seen not to when they were offered.
    steers: dict[str, bool] = field(default_factory=dict)
    # Whether the search has seen a candidate fail. Such a model's patch is cut down, and its review is not asked for.
    is_guessing: bool = False
    # The tests that the team wrote to show a bug which the request describes.
    reproductions: set[str] = field(default_factory=set)
    # An agent's reply that called tools where code was asked for. The tool loop opens with it.
    unanswered: dict[str, Completion] = field(default_factory=dict)

    def is_hunting(self, failing: Sequence[Case]) -> bool:
        """Whether these failures are a bug to be found, and not the marks of work that is under way."""
        known = {case.id for case in self.examiner.suite.required} | self.reproductions
        return bool(failing) and not self.work.is_new and all(case.id in known for case in failing)

    def key(self, step: str, tree: Tree) -> str:
        """Names a step by the code that it starts from. Its prompt quotes output, which may vary."""
        return f"{self.place}/{step}/{tree.key}"

    async def context(self, agent: str) -> int:
        return (await self.crew.facts(agent)).context

    async def prompt(
        self,
        agent: str,
        system: str,
        *parts: str,
        files: Mapping[str, str] | None = None,
        max_tokens: int | None = None,
        is_brief: bool = False,
    ) -> Prompt:
        """Sizes are shares of the context, so a model with room for more is given more.

        A brief one leaves out the repository's instructions: a few lines take their style from their neighbours.
        """
        context = await self.context(agent)
        max_tokens = min(max_tokens or context, context // 3)
        if not is_brief and (instructions := self.work.base.text(INSTRUCTIONS)):
            system += "\n\n" + self.prompts.task(
                "style", instructions=cut(instructions.strip(), context // 10)
            )
        room = context - max_tokens - estimate_tokens(system) - _MARGIN
        text = briefing(self.work.request, files or {}, parts, room)
        turns = [Turn(role="system", content=system), Turn(role="user", content=text)]
        # Code repeats itself by nature, and a penalty for that bends it.
        return Prompt(turns=turns, max_tokens=max_tokens, temperature=0, repeat_penalty=1.0)

    async def told(self, agent: str, checks: Sequence[Check]) -> str:
        results = "\n\n".join(f"{check.summary}\n{check.output}".strip() for check in checks)
        return cut(results, await self.context(agent) // 10)

    async def end_round(self, version: Version) -> None:
        if not self.journal.is_first(self.place):
            return
        self.journal.replaying = False
        checks = [check for check in version.checks.values() if check.summary]
        self.journal.state.last_commit = await self.best.tree.commit()
        text = f"Round {self.place}: {' '.join(check.summary for check in checks)}"
        await self.journal.note(text, name=self.place, checks=checks, ends_round=await version.tree.commit())

    async def tell_calls(self, agent: str, calls: Sequence[ToolCall], results: Sequence[str]) -> None:
        if calls and self.journal.is_first("calls"):
            self.journal.state.build.usage.tool_calls += len(calls)
            told = [
                Call(
                    name=mask(call.name)[:40],
                    argument=mask(str(call.arguments.get("path") or next(iter(call.arguments.values()), "")))[
                        :120
                    ],
                    result=mask(result)[:LONGEST_RESULT_TOLD],
                )
                for call, result in zip(calls[:MOST_CALLS_TOLD], results, strict=False)
            ]
            names = ", ".join(f"{call.name}({call.argument})" for call in told)
            await self.journal.note(names, agent=agent, name="calls", calls=told)

    @asynccontextmanager
    async def helping(self, step: str) -> AsyncIterator[None]:
        """A step that the build can do without if it comes to nothing. A server that fails still stops the build."""
        try:
            yield
        except (Unusable, ContextOverflow) as error:
            await self.journal.once(f"Going on without {step}: {error}")
