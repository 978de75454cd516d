"""What each door adds to an exchange with an instant model: python -m benchmarks.conversations.doors FOLDER"""

import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import aiohttp
import uvloop

from benchmarks.conversations.rig import Rig, free_ports
from shared.http import local_client

CHATS = 20
TURNS = 10
AGENT = "agent-qwen"


async def chat(session: aiohttp.ClientSession, number: int, times: dict[str, list[float]]) -> None:
    """One conversation through every door, turn by turn, so that all meet the same machine."""

    async def timed(door: str, path: str, body: dict[str, Any], proof: str) -> None:
        sent = time.perf_counter()
        async with session.post(path, json=body) as answer:
            text = await answer.text()
        times[door].append(time.perf_counter() - sent)
        if proof not in text:
            raise SystemExit(f"{door} answered {answer.status}: {text}")

    reply, said = "The plan is on track, and the tests pass.", list[dict[str, str]]()
    for turn in range(TURNS):
        text = f"How is task {number}.{turn} going, and what is left to do?"
        said.append({"role": "user", "content": text})
        message = {"from": "user", "to": AGENT, "performative": "query", "content": text}
        await timed("POST /message", "/message?summary=false", message | {"threadId": f"m{number}"}, reply)
        for door, stream in (("chat", False), ("chat, streamed", True)):
            body = {"model": AGENT, "messages": said, "stream": stream, "user": door}
            await timed(door, "/v1/chat/completions", body, reply)
        parts = [{"text": f"@{AGENT} {text}"}]
        asked = {"messageId": str(turn), "contextId": f"a{number}", "role": "ROLE_USER", "parts": parts}
        call = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": asked}}
        await timed("A2A", "/a2a", call, reply)
        said.append({"role": "assistant", "content": reply})


async def main(folder: Path) -> None:
    [port] = free_ports(1)
    model, times = f"http://127.0.0.1:{port}", defaultdict[str, list[float]](list)
    rig = Rig(folder, "doors", OLLAMA_HOST=model, HOMECREW_MODEL="instant", HOMECREW_CLASSIFIER="off")
    instant = rig.process(sys.executable, Path(__file__).with_name("instant_model.py"), str(port))
    async with local_client() as http, instant:
        await rig.answering(http, f"{model}/api/tags")
        async with (
            rig.homecrew(http) as manager,
            aiohttp.ClientSession(manager, headers={"A2A-Version": "1.0"}) as session,
        ):
            for number in range(CHATS):
                await chat(session, number, times)
    for door, seconds in times.items():
        print(f"{door}: median {1000 * statistics.median(seconds):.1f} ms, first {1000 * seconds[0]:.0f} ms")


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1]).resolve()))
