"""The manager's link to one agent."""

import asyncio
import errno
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import aclosing, asynccontextmanager, contextmanager, nullcontext, suppress
from typing import Any

import httpx
from pydantic import BaseModel

from services.manager.hearsay import Hearsay
from services.manager.presence import Presence
from services.manager.tickets import Tickets
from shared.clock import Alarm, awake_timeout
from shared.errors import Failed, HomecrewError, TimedOut, Unavailable, error_for
from shared.http import lines_of
from shared.messages import MAX_CONTENT, Delivery, Problem, Reply, Wire
from shared.models.chat import ModelFacts, OnText
from shared.pairing import Line
from shared.personas import Introduction, Persona
from shared.settings import Settings
from shared.standing import AgentStatus, SyncAnswer, SyncRequest

QUICK_SECONDS = 2
# All that an agent which is known to be silent gets, of a call that somebody waits for.
_GLANCE_SECONDS = 0.1
# What `/status` waits for a sign of life, beyond the agent's usual delay.
_BRIEF_SECONDS = 0.2
_FRESH_SECONDS = 30
_REDIAL_SECONDS = 0.5
_LONGEST_LINE = 8 * 2**20


class _Line(BaseModel):
    """A line of an agent's answer: a piece of the reply, a failure, the reply itself, or an empty sign of life."""

    piece: str | None = None
    error: str | None = None
    status: int = 502


class Link:
    def __init__(self, agent: Persona, line: Line, settings: Settings, hearsay: Hearsay) -> None:
        self._agent = agent
        self._hearsay = hearsay if agent.is_elsewhere else None
        self._line = line
        self._patience = settings.silence_timeout
        # So that messages to a hung agent leave room in the queue for everyone else's.
        self._most_waiting = max(1, settings.queue // 2)
        self._facts: tuple[ModelFacts, float] | None = None
        self._presence = Presence(self._answers, self.spawn)
        self._tickets = Tickets(lambda ticket: self.spawn(self._abandon(ticket)))
        # How long its latest quick call took.
        self._delay: float = QUICK_SECONDS
        self._tasks: set[asyncio.Task[Any]] = set()

    async def reply(
        self, delivery: Delivery, on_text: OnText | None = None, on_stall: Callable[[], object] = lambda: None
    ) -> Reply:
        heard, room, last = 0, MAX_CONTENT, b""

        async def listen(alive: Callable[[], None]) -> None:
            nonlocal heard, room, last
            path = f"/message?ticket={ticket}&heard={heard}" + ("&pieces" if on_text else "")
            async with (
                self._asked("POST", path, delivery) as response,
                aclosing(lines_of(response, None, None, longest=_LONGEST_LINE)) as lines,
            ):
                async for last in lines:
                    alive()
                    if (line := _Line.model_validate_json(last)).error is not None:
                        raise self._failure(line.status, line.error)
                    if on_text and line.piece is not None:
                        heard, room = heard + 1, room - len(line.piece)
                        if room >= 0:
                            on_text(line.piece)

        with self._translated():
            # To an agent that has not joined, a closed connection means stop.
            with self._tickets.issued(delivery) if self._agent.identity else nullcontext("") as ticket:
                await self._patiently(listen, on_stall)
            reply = Reply.model_validate_json(last)
            return await self._hearsay.reply(delivery, reply) if self._hearsay else reply

    async def facts(self) -> ModelFacts:
        if self._facts is None or time.monotonic() > self._facts[1]:
            with self._translated():
                facts = await self._patiently(lambda _: self._call(ModelFacts, "GET", "/model"), lambda: None)
            facts.name = self._remark(facts.name)
            self._facts = facts, time.monotonic() + _FRESH_SECONDS
        return self._facts[0]

    def forget_facts(self) -> None:
        self._facts = None

    async def status(self) -> AgentStatus:
        """It may take the agent a second to ask its model server, so first it must show that it is there."""
        with self._translated():
            if self._presence.is_stalled:
                raise TimeoutError
            brief = min(_BRIEF_SECONDS + 3 * self._delay, QUICK_SECONDS)
            await self._quickly(Introduction, "GET", "/persona", seconds=brief)
            async with awake_timeout(QUICK_SECONDS):
                status = await self._call(AgentStatus, "GET", "/status")
        status.model = status.model and self._remark(status.model)
        status.model_error = status.model_error and self._remark(status.model_error)
        return status

    async def sync(self, request: SyncRequest) -> SyncAnswer:
        return await self._quickly(SyncAnswer, "POST", "/sync", request)

    async def introduction(self, seconds: float) -> Introduction:
        with self._translated():
            async with awake_timeout(seconds):
                return await self._call(Introduction, "GET", "/persona")

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Run something beside the calls, at most as long as the link lasts."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _abandon(self, ticket: str) -> None:
        with suppress(HomecrewError):
            await self._quickly(Wire, "DELETE", f"/drafts/{ticket}")

    async def _patiently[Result](
        self, attempt: Callable[[Callable[[], None]], Awaitable[Result]], on_stall: Callable[[], object]
    ) -> Result:
        """Wait while the agent gives signs of life. A joined agent is dialled again if the network fails."""
        presence, is_joined = self._presence, bool(self._agent.identity)
        if presence.is_stalled and presence.waiting >= self._most_waiting:
            raise TimeoutError
        limit = max(self._patience / 8, QUICK_SECONDS) if is_joined else self._patience
        left = presence.heard_at + self._patience - time.monotonic()

        def alive() -> None:
            note_life()
            give_up.reset(self._patience)
            silence.reset(limit)

        with presence.awaited(on_stall) as note_life, Alarm(left) as give_up:
            while True:
                try:
                    async with awake_timeout(limit) as silence:
                        return await attempt(alive)
                except (TimeoutError, httpx.TransportError) as error:
                    if not is_joined or _is_not_running(error) or give_up.has_rung:
                        raise
                await asyncio.sleep(_REDIAL_SECONDS)

    async def _quickly[Shape: BaseModel](
        self,
        shape: type[Shape],
        method: str,
        path: str,
        body: Wire | None = None,
        seconds: float = QUICK_SECONDS,
    ) -> Shape:
        began, seconds = time.monotonic(), _GLANCE_SECONDS if self._presence.is_stalled else seconds
        with self._translated():
            try:
                async with awake_timeout(seconds):
                    answer = await self._call(shape, method, path, body)
            except TimeoutError:
                self._delay = QUICK_SECONDS  # In case it has only become slower.
                self._presence.stalled()
                raise
        self._delay = time.monotonic() - began
        return answer

    async def _answers(self) -> bool:
        """Whether a call comes to an end, which it also does if the agent is not running."""
        with suppress(Failed, Unavailable):
            try:
                await self.introduction(QUICK_SECONDS)
            except TimedOut:
                return False
        return True

    async def _call[Shape: BaseModel](
        self, shape: type[Shape], method: str, path: str, body: Wire | None = None
    ) -> Shape:
        async with self._asked(method, path, body) as response:
            return shape.model_validate_json(await _body_of(response))

    @asynccontextmanager
    async def _asked(self, method: str, path: str, body: Wire | None) -> AsyncIterator[httpx.Response]:
        async with aclosing(
            await self._line.send(method, path, body.to_json() if body else None)
        ) as response:
            self._presence.heard()
            if response.status_code != 200:
                error = Problem.model_validate_json(await _body_of(response)).error
                raise self._failure(response.status_code, error)
            yield response

    def _remark(self, text: str) -> str:
        return self._hearsay.remark(text) if self._hearsay else text

    def _failure(self, status: int, text: str) -> HomecrewError:
        """The agent's refusal of the manager is no fault of whoever called the manager."""
        status = status if status in (413, 503, 504) else 502
        return error_for(status, f"{self._agent.id}: {self._remark(text)}")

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


async def _body_of(response: httpx.Response) -> bytes:
    body = bytearray()
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > _LONGEST_LINE:
            raise httpx.DecodingError(f"The answer is over {_LONGEST_LINE} bytes.")
    return bytes(body)


def _is_not_running(error: Exception) -> bool:
    """Its machine answered that nothing listens, so the network is not at fault."""
    return getattr(error.__cause__, "errno", None) == errno.ECONNREFUSED
