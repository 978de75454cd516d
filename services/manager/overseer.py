"""The manager's own voice."""

from shared.messages import Cue, Delivery, Message, Reply
from shared.models.chat import ModelFacts
from shared.models.choice import RoleModel
from shared.personas import MANAGER
from shared.speaking.speaker import Speaker

_SUMMARY = "Sum up the last exchange: who asked what, and what the answer was."


class Overseer:
    """Answers as an agent would, from inside the manager."""

    def __init__(self, speaker: Speaker, model: RoleModel) -> None:
        self._speaker = speaker
        self.model = model

    async def facts(self) -> ModelFacts:
        return await self.model.facts()

    async def reply(self, delivery: Delivery) -> Reply:
        return await self._speaker.reply(delivery)

    async def summarise(self, thread: list[Message]) -> Message:
        """Asked as the thread's next turn, so that a shared model has all of it in its cache already."""
        request = Delivery(
            sender=thread[-2].sender,
            recipient=MANAGER,
            performative="request",
            content=_SUMMARY,
            thread_id=thread[-1].thread_id,
            cue=Cue(sentences=2),
            history=thread,
        )
        return (await self._speaker.reply(request)).message()
