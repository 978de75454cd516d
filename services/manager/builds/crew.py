"""Asking an agent for one step of a build, within the build's limits, and never twice."""

from functools import partial

from services.manager.builds.journal import Journal
from services.manager.switchboard import Alongside, Switchboard
from shared.builds import PhaseName
from shared.errors import Failed, HomecrewError
from shared.messages import BLOCKED, Message
from shared.models.chat import Completion, ModelFacts, Prompt, Turn
from shared.personas import MANAGER

NAVIGATOR = "agent-qwen"
CRAFTER = "agent-llama3"
QUALIFIER = "agent-mistral"
DEPLOYER = "agent-phi3"
USUAL_AGENTS: dict[PhaseName, str] = {"generate": CRAFTER, "verify": QUALIFIER, "test": QUALIFIER}
LIVELY = 0.8
_TRIES = 4


class Stopped(Exception):
    """The build cannot go on, whichever step it is in."""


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
        message = Message(
            id=self._build.id,
            sender="user",
            recipient=MANAGER,
            performative="request",
            content=order.request,
            thread_id=self._build.id,
        )
        receipt = Prompt(turns=[Turn(role="user", content="Say OK.")], max_tokens=1, temperature=0)
        exchange = await self._switchboard.send(message, prompt=receipt)
        if exchange.refused:
            self._build.flagged, order.request = True, BLOCKED
            raise Stopped(f"Moderation refused the request: {exchange.reason}. Reword it.")

    async def ask(self, agent: str, key: str, task: str, prompt: Prompt) -> Completion:
        """`key` names the step for a resumed build. `task` is the message's text, which is judged."""
        self._journal.latest_step = key
        if completion := self._finished.pop(key, None):
            return completion
        self._journal.replaying = False
        await self._journal.note(task, agent=agent)
        return await self._answer(agent, task, prompt, partial(self._journal.keep, agent, key))

    async def _answer(self, agent: str, task: str, prompt: Prompt, keep: Alongside) -> Completion:
        problem: HomecrewError | None = None
        for _ in range(_TRIES):
            left = self._token_limit - self._build.usage.reply_tokens
            if left <= 0:
                raise Stopped("The limit on tokens was reached. Resume the build, or raise --max-tokens.")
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
                problem = Failed(
                    f"Moderation withheld {agent}'s step: {exchange.reason}. Resume to ask again."
                )
            await self._journal.note(f"No answer from {agent}", str(problem))
            prompt = prompt.model_copy(update={"temperature": LIVELY})
        raise problem or AssertionError
