"""Getting a reply from any member of the team, in its model's turn."""

from contextlib import AsyncExitStack

from services.manager.conversations.live import Live
from services.manager.link import Link
from services.manager.scheduling.scheduler import Scheduler
from services.manager.scheduling.usage import Usage
from shared.errors import Failed, NotFound
from shared.messages import Delivery, Reply
from shared.models.chat import ModelFacts, OnText
from shared.personas import MANAGER
from shared.speaking.speaker import Speaker
from shared.tracing import agent_span


class Voices:
    """The Overseer speaks inside the manager, and each agent at the end of its link."""

    def __init__(
        self, overseer: Speaker, links: dict[str, Link], scheduler: Scheduler, usage: Usage, live: Live
    ) -> None:
        self._overseer = overseer
        self._links = links
        self._scheduler = scheduler
        self._usage = usage
        self._live = live

    async def facts(self, member_id: str) -> ModelFacts:
        return await (self._overseer if member_id == MANAGER else self._link(member_id)).facts()

    async def require(self, member_id: str) -> None:
        """Raises unless it and its model are there just now."""
        if member_id != MANAGER:
            self._link(member_id).forget_facts()
        await self.facts(member_id)

    async def reply(self, delivery: Delivery, on_text: OnText | None = None) -> Reply:
        with agent_span(delivery.recipient, delivery.thread_id):
            return await self._reply(delivery, on_text)

    async def _reply(self, delivery: Delivery, on_text: OnText | None) -> Reply:
        member_id = delivery.recipient
        try:
            facts = await self.facts(member_id)
            model, memory = facts.name, facts.memory
        except Failed:  # It may still answer, and if not, the delivery's own error says more.
            model, memory = None, 0
        # A step of a build comes with its own prompt, and nobody sits waiting for it.
        is_step = delivery.prompt is not None and delivery.sender == MANAGER
        turn = self._scheduler.queue_of(member_id).turn(model, memory, background=is_step)
        async with AsyncExitStack() as held:
            await held.enter_async_context(turn)
            with self._live.drafting(delivery):
                self._live.advance(delivery, "writing")
                if member_id == MANAGER:
                    reply = await self._overseer.reply(delivery, on_text)
                else:
                    link = self._link(member_id)
                    # An agent that goes silent gives up its turn, and is waited for beside the queue.
                    reply = await link.reply(delivery, on_text, lambda: link.spawn(held.aclose()))
                self._live.advance(delivery, "checking")
        if reply.completion:
            self._usage.add(member_id, reply.completion)
        return reply

    def _link(self, agent_id: str) -> Link:
        if agent_id not in self._links:
            raise NotFound(f"{agent_id} has left the team. Add it again, or ask another agent.")
        return self._links[agent_id]
