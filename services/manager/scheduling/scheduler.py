"""A queue for each model server that the team uses."""

import math
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import httpx
import psutil

from services.manager.scheduling.queue import QueueStatus, Room, ServerQueue
from services.manager.scheduling.usage import Usage
from shared.addresses import host_of, is_loopback
from shared.models.chat import ChatModel, Completion, ModelFacts, OnText, Prompt
from shared.models.servers import server_for
from shared.personas import Persona, Team
from shared.settings import Settings

# The rest is for the system, the user's own programs and the team's checks.
_MEMORY_FOR_MODELS = 0.7


async def _leave_loaded(model: str) -> None:
    """The manager may have no way to a remote agent's own server."""


class Scheduler:
    def __init__(self, settings: Settings, team: Team, http: httpx.AsyncClient) -> None:
        self._settings = settings
        self._http = http
        self._queues: dict[str, ServerQueue] = {}
        self._local: list[ServerQueue] = []
        self._of: dict[str, ServerQueue] = {}
        for member in team.everyone:
            self.admit(member)

    def admit(self, member: Persona) -> None:
        settings, http = self._settings, self._http
        # An agent elsewhere that names a loopback server means its own machine's.
        elsewhere = not is_loopback(host_of(member.url or "//localhost"))
        private = elsewhere and is_loopback(host_of(member.server))
        name = host_of(member.address) if private else member.server
        if name not in self._queues:
            local = not private and (is_loopback(host_of(member.server)) or settings.container)
            memory = psutil.virtual_memory().total * _MEMORY_FOR_MODELS if local else math.inf
            room = Room(settings.queue, settings.parallel, settings.max_loaded, memory)
            unload = _leave_loaded if private else server_for(member, http, settings).unload
            self._queues[name] = ServerQueue(room, unload)
            if local:
                self._local.append(self._queues[name])
        self._of[member.id] = self._queues[name]

    def queue_of(self, member_id: str) -> ServerQueue:
        return self._of[member_id]

    def status(self) -> dict[str, QueueStatus]:
        return {name: queue.status() for name, queue in self._queues.items()}

    @asynccontextmanager
    async def quiet(self) -> AsyncIterator[None]:
        """Keep this machine's models still, for work that needs its cores. Beside it they would crawl."""
        async with AsyncExitStack() as stack:
            for queue in self._local:
                await stack.enter_async_context(queue.turn(None, background=True))
            yield


class QueuedModel:
    """A model that the manager calls itself, in its turn."""

    def __init__(self, model: ChatModel, queue: ServerQueue, usage: Usage, role: str) -> None:
        self._model = model
        self._queue = queue
        self._usage = usage
        self._role = role

    async def facts(self) -> ModelFacts:
        return await self._model.facts()

    async def complete(self, prompt: Prompt, on_text: OnText | None = None) -> Completion:
        facts = await self.facts()
        async with self._queue.turn(facts.name, facts.memory):
            completion = await self._model.complete(prompt, on_text)
        self._usage.add(self._role, completion)
        return completion
