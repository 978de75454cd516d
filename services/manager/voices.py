"""Getting a reply from any member of the team, in its model's turn."""

from typing import Protocol

from services.manager.scheduling.scheduler import Scheduler
from services.manager.scheduling.usage import Usage
from shared.errors import Failed
from shared.messages import Delivery, Reply
from shared.models.chat import ModelFacts, OnText


class Voice(Protocol):
    """An agent at the end of its link, or the Overseer inside the manager."""

    async def facts(self) -> ModelFacts: ...

    async def reply(self, delivery: Delivery, on_text: OnText | None = None) -> Reply: ...


class Voices:
    def __init__(self, voices: dict[str, Voice], scheduler: Scheduler, usage: Usage) -> None:
        self._voices = voices
        self._scheduler = scheduler
        self._usage = usage

    async def facts(self, member_id: str) -> ModelFacts:
        return await self._voices[member_id].facts()

    async def reply(self, delivery: Delivery, on_text: OnText | None = None) -> Reply:
        member_id = delivery.recipient
        try:
            facts = await self.facts(member_id)
            model, memory = facts.name, facts.memory
        except Failed:  # It may still answer, and if not, the delivery's own error says more.
            model, memory = None, 0
        # A step of a build comes with its own prompt, and nobody sits waiting for it.
        async with self._scheduler.queue_of(member_id).turn(
            model, memory, background=delivery.prompt is not None
        ):
            reply = await self._voices[member_id].reply(delivery, on_text)
        if reply.completion:
            self._usage.add(member_id, reply.completion)
        return reply
