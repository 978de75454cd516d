"""Asking an agent for one step of a build, within the build's limits, and never twice."""

from functools import partial

from services.manager.builds.journal import Journal
from services.manager.switchboard import Alongside, Switchboard
from shared.builds import PhaseName
from shared.errors import Failed, HomecrewError
from shared.messages import BLOCKED, Message
from shared.models.chat import Completion, ModelFacts, Prompt
from shared.notices import Refused
from shared.personas import MANAGER
from shared.web.guard import OPERATOR

NAVIGATOR = "agent-qwen"
CRAFTER = "agent-llama3"
QUALIFIER = "agent-mistral"
DEPLOYER = "agent-phi3"
USUAL_AGENTS: dict[PhaseName, str] = {"generate": CRAFTER, "verify": QUALIFIER, "test": QUALIFIER}
SAMPLING_TEMPERATURE = 0.8
_TRIES = 4


class Stopped(Exception):
    """The build cannot go on, whichever step it is in."""


class Unusable(Failed):
    """A model answered, but with nothing that the step can use."""


async def say(switchboard: Switchboard, build_id: str, text: str, **fields: str) -> Message:
    """Put the user's words in a build's thread. No agent is asked to answer."""
    said = {"from": "user", "to": MANAGER, "performative": "request", "content": text, "threadId": build_id}
    return await switchboard.keep(Message.model_validate(said | fields), posted_by=OPERATOR)


class Crew:
    def __init__(self, switchboard: Switchboard, journal: Journal, finished: dict[str, Completion]) -> None:
        self._switchboard = switchboard
        self._journal = journal
        self._finished = finished
        self._build = journal.state.build
        self._token_limit = self._build.usage.reply_tokens + journal.state.order.max_tokens
        self._facts: dict[str, ModelFacts] = {}
        journal.replaying = bool(finished)

    def agent_for(self, phase: PhaseName) -> str:
        return self._journal.state.order.agents.get(phase, USUAL_AGENTS[phase])

    async def facts(self, agent: str) -> ModelFacts:
        if agent not in self._facts:
            self._facts[agent] = await self._switchboard.facts(agent)
        return self._facts[agent]

    async def admit(self) -> None:
        """Send the request by itself. Beside a prompt that holds it, moderation would take it for a quote."""
        order = self._journal.state.order
        try:
            await say(self._switchboard, self._build.id, order.request, id=self._build.id)
        except Refused as refused:
            self._build.flagged, self._build.headline, order.request = True, None, BLOCKED
            raise Stopped(f"Moderation refused the request: {refused.problem.reason} Reword it.") from None

    async def ask(self, agent: str, key: str, task: str, prompt: Prompt) -> Completion:
        """`key` names the step for a resumed build. `task` is the message's text, which is judged."""
        self._journal.latest_step = key
        if completion := self._finished.pop(key, None):
            return completion
        self._journal.replaying = False
        await self._journal.note(task, agent=agent)
        prompt = await self._with_remarks(prompt)
        return await self._answer(agent, task, prompt, partial(self._journal.keep, agent, key))

    async def _with_remarks(self, prompt: Prompt) -> Prompt:
        """What people have said in the build's thread goes after the first thing that the model is asked."""
        query = "SELECT sender, content FROM messages WHERE thread_id = ?1 AND id != ?1 AND kind = 'said' ORDER BY seq"
        # A remark that was made during the last step has waited for the thread, and is stored first.
        async with self._switchboard.messages.threads[self._build.id]:
            rows = await self._switchboard.record.rows(query, [self._build.id])
        if not (remarks := [content for sender, content in rows if not self._switchboard.team.find(sender)]):
            return prompt
        prompt = prompt.model_copy(deep=True)
        first = next(turn for turn in prompt.turns if turn.role == "user")
        first.content += "\n\nThe user has said since:\n" + "\n".join(remarks)
        return prompt

    async def _answer(self, agent: str, task: str, prompt: Prompt, keep: Alongside) -> Completion:
        problem: HomecrewError | None = None
        for _ in range(_TRIES):
            left = self._token_limit - self._build.usage.reply_tokens
            if left <= 0:
                raise Stopped("The limit on tokens was reached. Resume the build to give it as many again.")
            prompt = prompt.model_copy(update={"max_tokens": min(prompt.max_tokens, left)})
            message = Message(
                sender=MANAGER,
                recipient=agent,
                performative="request",
                content=task,
                thread_id=self._build.id,
            )
            try:
                exchange = await self._switchboard.send(message, prompt=prompt, alongside=keep, step=task)
            except Failed as error:  # A model that repeats itself ends this way, and may not the next time.
                if problem:
                    raise
                problem = error
            else:
                if exchange.completion:
                    return exchange.completion
                if exchange.shut_down:
                    raise Stopped(f"{agent} is shut down. Run `homecrew reinstate {agent}`, then resume.")
                problem = Unusable(
                    f"Moderation withheld {agent}'s step: {exchange.reason} Resume to ask again."
                )
            await self._journal.note(f"No answer from {agent}", str(problem))
            prompt = prompt.model_copy(update={"temperature": SAMPLING_TEMPERATURE})
        raise problem or AssertionError
