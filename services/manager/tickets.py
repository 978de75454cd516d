"""What a joined agent keeps a reply under, so that one which was written unheard is not written again."""

import asyncio
import hashlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import httpx

from shared.messages import Delivery, new_id


class Tickets:
    def __init__(self, abandon: Callable[[str], object]) -> None:
        self._abandon = abandon
        # The ticket of each step of a build that the agent may have finished unheard.
        self._unanswered: dict[int, str] = {}
        # The agent still keeps these replies, but whoever asks for one again wants another.
        self._answered: deque[str] = deque(maxlen=1000)

    @contextmanager
    def issued(self, delivery: Delivery) -> Iterator[str]:
        # A resumed build asks for the same step under a new id.
        step = hash((delivery.thread_id, delivery.prompt.model_dump_json())) if delivery.prompt else 0
        usual = hashlib.sha256(f"{delivery.id} {delivery.digest()}".encode()).hexdigest()
        ticket = self._unanswered.pop(step, new_id() if usual in self._answered else usual)
        try:
            yield ticket
        except TimeoutError, httpx.TransportError:
            if step:
                self._unanswered[step] = ticket
            raise
        except asyncio.CancelledError:
            self._abandon(ticket)
            raise
        self._answered.append(usual)
