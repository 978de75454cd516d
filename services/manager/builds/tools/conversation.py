"""A transcript in which a model calls tools and gets their results."""

from services.manager.builds.job import Job
from services.manager.builds.tools.calls import calls_in
from services.manager.builds.tools.toolbox import Toolbox
from shared.models.chat import Completion, Prompt, ToolCall, Turn, estimate_tokens

MOST_TURNS = 100
# Replies in a row that only repeat calls, on code that has not changed since.
MOST_IDLE_TURNS = 2
# The system prompt and the briefing.
_OPENING = 2
_LEFT_OUT = "(left out to make room)"


class Conversation:
    def __init__(
        self, job: Job, agent: str, message: str, prompt: Prompt, toolbox: Toolbox, is_offered: bool
    ) -> None:
        """A call that the model makes is answered even where the tools were not offered."""
        self._job = job
        self._agent = agent
        self._message = message
        self._start = toolbox.tree
        self._is_offered = is_offered
        self._turn = 0
        self._seen: set[tuple[str, str]] = set()
        self.prompt = prompt
        self.toolbox = toolbox

    async def answer(self) -> Completion:
        """The model's next reply that calls no tool, or with which it finishes or stalls."""
        job, idle = self._job, 0
        facts = await job.crew.facts(self._agent)
        self.toolbox.tokens = facts.context // 5
        if self._is_offered:
            self.toolbox.added = await job.servers.tools_for(self._agent)
        if self._is_offered and "tools" in facts.capabilities:
            self.prompt.tools = self.toolbox.specifications
        elif self._is_offered and not self._turn:
            self.prompt.turns[-1].content += "\n" + job.prompts.task("tools", tools=self.toolbox.signatures)
        for _ in range(MOST_TURNS):
            self._compact(facts.context - self.prompt.max_tokens - estimate_tokens(str(self.prompt.tools)))
            key = job.key(f"{self._message}/{self._turn}", self._start)
            reply = job.unanswered.pop(self._agent, None) or await job.crew.ask(
                self._agent, key, self._message, self.prompt
            )
            self._turn += 1
            said = "(cut off)" if reply.cut_off else reply.text or "(nothing)" * (not reply.tool_calls)
            self.prompt.turns.append(Turn(role="assistant", content=said, tool_calls=reply.tool_calls))
            if not (calls := calls_in(reply, self.toolbox.names)):
                break
            idle = 0 if self._are_new(calls) else idle + 1
            results = await self.toolbox.use(calls)
            await job.tell_calls(self._agent, calls, results)
            if reply.tool_calls:
                self.prompt.turns += [
                    Turn(role="tool", content=result) for result in results[: len(reply.tool_calls)]
                ]
            else:
                named = (f"{call.name}: {result}" for call, result in zip(calls, results, strict=True))
                self.prompt.turns.append(Turn(role="user", content="\n\n".join(named)))
            if self.toolbox.tree is not self._start:
                job.steers[self._agent] = True
            if idle >= MOST_IDLE_TURNS or any(call.name == "finish" for call in calls):
                job.steers[self._agent] = self.toolbox.tree is not self._start or (
                    not idle and job.steers.get(self._agent, False)
                )
                break
        return reply

    def _are_new(self, calls: list[ToolCall]) -> bool:
        known = len(self._seen)
        self._seen |= {
            (call.model_dump_json(), self.toolbox.tree.key)
            for call in calls
            if call.name in self.toolbox.names
        }
        return len(self._seen) > known

    def _compact(self, room: int) -> None:
        """Old results go first, and then whole exchanges. Much goes at once, since each change costs a new reading."""
        turns = self.prompt.turns

        def size() -> int:
            return sum(estimate_tokens(turn.content + str(turn.tool_calls or "")) + 8 for turn in turns)

        if size() <= room:
            return
        self._seen.clear()  # What was left out may be read again.
        starts = [number for number, turn in enumerate(turns) if turn.role == "assistant"]
        for turn in turns[_OPENING : starts[-1] if starts else 0]:
            if turn.role != "assistant" and size() > room * 2 // 3:
                turn.content = min(turn.content, _LEFT_OUT, key=len)
        while (
            size() > room * 5 // 6
            and len(starts := [n for n, turn in enumerate(turns) if turn.role == "assistant"]) > 1
        ):
            del turns[starts[0] : starts[1]]
        for turn in sorted(turns[_OPENING:], key=lambda turn: -len(turn.content)):
            if size() > room:
                turn.content = (
                    f"{turn.content[: max(0, len(turn.content) - 3 * (size() - room) - 40)]}\n{_LEFT_OUT}"
                )
