"""One build in progress: what its steps share."""

import hashlib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import zip_longest

from pydantic import BaseModel, ConfigDict, Field

from services.manager.builds.assignment import Assignment, texts
from services.manager.builds.briefing import Prompts, briefing
from services.manager.builds.checks.evidence import Version
from services.manager.builds.checks.examine import Examiner
from services.manager.builds.crew import Crew
from services.manager.builds.journal import Journal
from services.manager.builds.toolchains.toolchain import Files
from services.manager.builds.tools import described, signatures
from services.manager.builds.workspace import Workspace
from shared.builds import Check
from shared.errors import HomecrewError
from shared.models.chat import Prompt, ToolCall, Turn, estimate_tokens

MOST_FILES = 8
MOST_CHECKS = 5
MOST_CALLS_TOLD = 20
# For the chat template, and the start of the reply.
_MARGIN = 100


class PlannedFile(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    path: str
    purpose: str = ""


class Plan(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    # The limits steer a model that follows the schema, and refuse nothing from one that does not.
    files: list[PlannedFile] = Field([], json_schema_extra={"minItems": 1, "maxItems": MOST_FILES})
    checks: list[str] = Field([], json_schema_extra={"maxItems": MOST_CHECKS})


@dataclass
class Job:
    work: Assignment
    crew: Crew
    journal: Journal
    workspace: Workspace
    prompts: Prompts
    examiner: Examiner
    best: Version
    plan: Plan = field(default_factory=Plan)
    # Which phase and round this is.
    place: str = "plan"
    # Agents whose chat template was seen to begin a new turn, rather than go on from a given start.
    starts_afresh: set[str] = field(default_factory=set)

    def key(self, step: str, files: Files) -> str:
        """Names a step by the code that it starts from. Its prompt quotes output, which may vary."""
        code = repr(sorted(texts(files).items())).encode()
        return f"{self.place}/{step}/{hashlib.sha256(code).hexdigest()[:16]}"

    async def prompt(
        self,
        agent: str,
        system: str,
        task: str,
        max_tokens: int,
        *,
        files: Mapping[str, str],
        needed: Sequence[str] = (),
        checks: Sequence[Check] = (),
        has_tools: bool = False,
    ) -> Prompt:
        context = (await self.crew.facts(agent)).context
        max_tokens = min(max_tokens, context * 2 // 5)
        offer = self.prompts.task("tools", tools=signatures()) if has_tools else ""
        room = context - max_tokens - estimate_tokens(system + offer) - _MARGIN
        text = briefing(self.work.request, task, files=files, needed=needed, checks=checks, tokens=room)
        # Small models recite the form of a call, so it is shown only where a file could not be.
        if offer and not all(code.rstrip() in text for code in files.values()):
            text += f"\n{offer}"
        turns = [Turn(role="system", content=system), Turn(role="user", content=text)]
        # Code repeats itself by nature, and a penalty for that bends it.
        return Prompt(turns=turns, max_tokens=max_tokens, temperature=0, repeat_penalty=1.0)

    async def end_round(self, version: Version) -> None:
        if not self.journal.is_first(self.place):
            return
        self.journal.replaying = False
        state, checks = self.journal.state, [check for check in version.checks.values() if check.summary]
        found = " ".join(check.summary for check in checks)
        state.last_commit = await self.workspace.save(version.files, f"{self.place.capitalize()}: {found}")
        text = f"Round {self.place}: {found}"
        await self.journal.note(text, name=self.place, checks=checks, ends_round=state.last_commit)

    async def tell_calls(self, agent: str, calls: Sequence[ToolCall], results: Sequence[str]) -> None:
        """`results` are those of the first calls. The others were not carried out, or wrote a file."""
        if calls and self.journal.is_first("calls"):
            self.journal.state.build.usage.tool_calls += len(calls)
            told = [described(*pair) for pair in zip_longest(calls[:MOST_CALLS_TOLD], results)]
            names = ", ".join(f"{call.name}({call.argument})" for call in told)
            await self.journal.note(names, agent=agent, name="calls", calls=told)

    @asynccontextmanager
    async def helping(self, step: str) -> AsyncIterator[None]:
        """A step that the build can do without."""
        try:
            yield
        except HomecrewError as error:
            await self.journal.once(f"Going on without {step}: {error}")
