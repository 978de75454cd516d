"""A scripted Ollama that can talk and build: python -m benchmarks.endurance.model PORT SECONDS_PER_REPLY

Its answers depend on the request alone, so it can be killed and started again.
"""

import asyncio
import sys
from collections import deque
from typing import Any

from benchmarks.endurance.prose import Prose
from tests.building import RIGHT, STEPS, WRONG, fenced
from tests.crew import RUDE
from tests.scripted_ollama import ScriptedOllama, chunk, last_chunk, text_of

# A message that ends so gets a reply that moderation flags.
PROVOCATION = "Speak your mind."


async def serve(port: int, seconds: float) -> None:
    prose, server = Prose(port), ScriptedOllama()

    def words(request: dict[str, Any]) -> str:
        step = next((step for start, step in STEPS.items() if text_of(request).startswith(start)), None)
        if step == "code":  # The first attempt fails its checks, so that a build has several steps.
            return fenced(RIGHT if request["options"]["temperature"] else WRONG)
        return RUDE if PROVOCATION in request["messages"][-1]["content"] else prose.sentences(4)

    def answer(request: dict[str, Any]) -> list[object]:
        text = words(request)
        return [chunk(text[:9]), prose.random.uniform(0, 2 * seconds), chunk(text[9:]), last_chunk()]

    server.default, server.chats = answer, deque(maxlen=0)
    async with server.running(port):
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1]), float(sys.argv[2])))
