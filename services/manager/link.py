"""The manager's link to one agent."""

import asyncio
import errno
import hashlib
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager, suppress
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel

from services.manager.presence import Presence
from shared.errors import Failed, HomecrewError, TimedOut, Unavailable, error_for
from shared.http import error_text, lines_of
from shared.messages import Delivery, Reply, Wire
from shared.models.chat import ModelFacts, OnText
from shared.pairing import Line
from shared.personas import Introduction, Persona
from shared.settings import Settings
from shared.standing import AgentStatus, SyncAnswer, SyncRequest

Shape = TypeVar("Shape", bound=BaseModel)
Result = TypeVar("Result")
QUICK_SECONDS = 2
# All that an agent which is known to be silent gets, of a call that somebody waits for.
_GLANCE_SECONDS = 0.1
_FRESH_SECONDS = 30
_REDIAL_SECONDS = 0.5
_LONGEST_LINE = 8 * 2**20


class Link:
    def __init__(self, agent: Persona, line: Line, settings: Settings) -> None:
        self._agent = agent
        self._line = line
        self._patience = settings.silence_timeout
        # So that messages to a hung agent leave room in the queue for everyone else's.
        self._most_waiting = max(1, settings.queue // 2)
        self._facts: tuple[ModelFacts, float] | None = None
        self._presence = Presence(self._answers, self.spawn)
        # The ticket of each step of a build that the agent may have finished unheard.
        self._unanswered: dict[int, str] = {}
        self._tasks: set[asyncio.Task[Any]] = set()

    async def reply(
        self, delivery: Delivery, on_text: OnText | None = None, on_stall: Callable[[], object] = lambda: None
    ) -> Reply:
        heard, outcome = 0, dict[str, Any]()

        async def listen(alive: Callable[[], None]) -> None:
            nonlocal heard, outcome
            path = f"/message?ticket={ticket}&heard={heard}" + ("&pieces" if on_text else "")
            async with (
                self._asked("POST", path, delivery) as response,
                aclosing(lines_of(response, None, None, longest=_LONGEST_LINE)) as lines,
            ):
                async for line in lines:
                    alive()
                    outcome = json.loads(line)
                    if on_text and "piece" in outcome:
                        heard += 1
                        on_text(str(outcome["piece"]))

        with self._translated():
            with self._ticket(delivery) as ticket:
                await self._patiently(listen, on_stall)
            if "error" in outcome:
                raise error_for(outcome.get("status", 502), f"{self._agent.id}: {outcome['error']}")
            reply = Reply.model_validate(outcome)
            if delivery.prompt and reply.completion and reply.completion.text.strip() not in reply.content:
                raise ValueError("A build would use text that moderation does not see.")
            return reply

    async def facts(self) -> ModelFacts:
        if self._facts is None or time.monotonic() > self._facts[1]:
            with self._translated():
                facts = await self._patiently(lambda _: self._call(ModelFacts, "GET", "/model"), lambda: None)
            self._facts = facts, time.monotonic() + _FRESH_SECONDS
        return self._facts[0]

    async def status(self) -> AgentStatus:
        return await self._quickly(AgentStatus, "GET", "/status")

    async def sync(self, request: SyncRequest) -> SyncAnswer:
        return await self._quickly(SyncAnswer, "POST", "/sync", request)

    async def introduction(self, seconds: float) -> Introduction:
        with self._translated():
            async with asyncio.timeout(seconds):
                return await self._call(Introduction, "GET", "/persona")

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Run something beside the calls, at most as long as the link lasts."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    @contextmanager
    def _ticket(self, delivery: Delivery) -> Iterator[str]:
        """What a joined agent keeps the reply under. To any other, a closed connection means stop."""
        if not self._agent.identity:
            yield ""
            return
        # A resumed build asks for the same step under a new id.
        step = hash((delivery.thread_id, delivery.prompt.model_dump_json())) if delivery.prompt else 0
        fresh = hashlib.sha256(f"{delivery.id} {delivery.digest()}".encode()).hexdigest()
        ticket = self._unanswered.pop(step, fresh)
        try:
            yield ticket
        except (TimeoutError, httpx.TransportError):
            if step:
                self._unanswered[step] = ticket
            raise
        except asyncio.CancelledError:
            self.spawn(self._abandon(ticket))
            raise

    async def _abandon(self, ticket: str) -> None:
        with suppress(HomecrewError):
            await self._quickly(Wire, "DELETE", f"/drafts/{ticket}")

    async def _patiently(
        self, attempt: Callable[[Callable[[], None]], Awaitable[Result]], on_stall: Callable[[], object]
    ) -> Result:
        """Wait while the agent gives signs of life. A joined agent is dialled again if the network fails."""
        presence, is_joined = self._presence, bool(self._agent.identity)
        if presence.is_stalled and presence.waiting >= self._most_waiting:
            raise TimeoutError
        limit = max(self._patience / 8, QUICK_SECONDS) if is_joined else self._patience
        give_up = presence.heard_at + self._patience

        def alive() -> None:
            nonlocal give_up
            note_life()
            give_up = presence.heard_at + self._patience
            silence.reschedule(asyncio.get_running_loop().time() + limit)

        with presence.awaited(on_stall) as note_life:
            while True:
                try:
                    async with asyncio.timeout(limit) as silence:
                        return await attempt(alive)
                except (TimeoutError, httpx.TransportError) as error:
                    if not is_joined or _is_not_running(error) or time.monotonic() > give_up:
                        raise
                await asyncio.sleep(_REDIAL_SECONDS)

    async def _quickly(self, shape: type[Shape], method: str, path: str, body: Wire | None = None) -> Shape:
        with self._translated():
            try:
                async with asyncio.timeout(_GLANCE_SECONDS if self._presence.is_stalled else QUICK_SECONDS):
                    return await self._call(shape, method, path, body)
            except TimeoutError:
                self._presence.stalled()
                raise

    async def _answers(self) -> bool:
        """Whether a call comes to an end, which it also does if the agent is not running."""
        with suppress(Failed, Unavailable):
            try:
                await self.introduction(QUICK_SECONDS)
            except TimedOut:
                return False
        return True

    async def _call(self, shape: type[Shape], method: str, path: str, body: Wire | None = None) -> Shape:
        async with self._asked(method, path, body) as response:
            return shape.model_validate_json(await response.aread())

    @asynccontextmanager
    async def _asked(self, method: str, path: str, body: Wire | None) -> AsyncIterator[httpx.Response]:
        async with aclosing(
            await self._line.send(method, path, body.to_json() if body else None)
        ) as response:
            self._presence.heard()
            if response.status_code != 200:
                await response.aread()
                # The agent's refusal of the manager is no fault of whoever called the manager.
                status = response.status_code if response.status_code in (413, 503, 504) else 502
                raise error_for(status, f"{self._agent.id}: {error_text(response)}")
            yield response

    @contextmanager
    def _translated(self) -> Iterator[None]:
        agent = self._agent
        error: HomecrewError
        try:
            yield
        except (TimeoutError, httpx.HTTPError, ValueError, TypeError) as cause:
            who = f"{agent.id} at {agent.address}"
            afar = agent.identity and "Check the network, and that `homecrew join` runs there."
            is_cut = afar and isinstance(cause, httpx.ReadError)
            if is_cut or isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout):
                advice = afar or f"Start it with `homecrew serve {agent.id}`."
                error = Unavailable(f"Cannot reach {who}. {advice}")
            elif isinstance(cause, TimeoutError):
                error = TimedOut(f"{who} went silent. {afar or 'Restart it, and send the message again.'}")
            else:
                error = Failed(f"{who} gave no proper answer. See its log, and try again.")
            raise error from cause


def _is_not_running(error: Exception) -> bool:
    """Its machine answered that nothing listens, so the network is not at fault."""
    return getattr(error.__cause__, "errno", None) == errno.ECONNREFUSED
