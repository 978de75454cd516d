"""A running team at its limits and past them: python -m benchmarks.limits.service FOLDER"""

import asyncio
import json
import resource
import statistics
import sys
import time
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import httpx
import psutil

from benchmarks.conversations import instant_model
from benchmarks.conversations.rig import Rig
from benchmarks.limits.texts import prose
from shared.http import local_client

MEMORY = 2**30
SECONDS = 30
MIB = 2**20


def message(content: str = "How is it going?", **fields: Any) -> bytes:
    said = {"from": "user", "to": "agent-qwen", "performative": "query", "content": content, **fields}
    return json.dumps(said).encode()


async def endless() -> AsyncIterator[bytes]:
    for _ in range(10_000):
        yield b" " * MIB


def past_the_limits() -> dict[str, tuple[str, Any, dict[str, str]]]:
    """Each is a path, a body and headers."""
    keys = {f"k{number}": 0 for number in range(130_000)}
    order = {"project": "a", "request": "Go."}
    return {
        "a body of 20 MiB": ("/message", b" " * 20 * MIB, {}),
        "a body of 10 GiB with no stated length": ("/message", endless(), {}),
        "a header of 20 MiB": ("/message", message(), {"X-Note": "a" * 20 * MIB}),
        "`content` of 1,000,000 characters": ("/message", message(prose(1_000_000)), {}),
        "`metadata` with 130,000 keys": ("/message", message(metadata=keys), {}),
        "`metadata` 160 levels deep": (
            "/message",
            message(metadata={"a": json.loads("[" * 160 + "]" * 160)}),
            {},
        ),
        "a body 2,000,000 levels deep": ("/message", b"[" * 2_000_000, {}),
        "200,000 recipients": ("/message", message(to=["team"] * 200_000), {}),
        "a build's request of 200,000 characters": (
            "/builds",
            json.dumps(order | {"request": prose(200_000)}),
            {},
        ),
        "a build with 130,000 unknown keys": ("/builds", json.dumps(order | keys), {}),
    }


async def timed(http: httpx.AsyncClient, url: str, body: Any, headers: Any = None) -> tuple[str, float]:
    started = time.perf_counter()
    try:
        async with asyncio.timeout(SECONDS):
            outcome = str((await http.post(url, content=body, headers=headers)).status_code)
    except TimeoutError:
        outcome = "none"
    except httpx.HTTPError:
        outcome = "closed"
    return outcome, 1000 * (time.perf_counter() - started)


def peak_mib() -> int:
    """Of the largest of the team's processes."""
    statuses = (
        Path(f"/proc/{one.pid}/status").read_text() for one in psutil.Process().children(recursive=True)
    )
    return max(int(status.split("VmHWM:")[1].split()[0]) for status in statuses if "VmHWM:" in status) // 1024


async def measure(http: httpx.AsyncClient, manager: str) -> None:
    url = f"{manager}/message?summary=false"
    await timed(http, url, message())
    print(f"Peak memory at the start: {peak_mib()} MiB\n\n| sent | answer | ms |\n|---|---|---|")
    for name, (path, body, headers) in past_the_limits().items():
        outcome, took = await timed(http, manager + path, body, headers)
        print(f"| {name} | {outcome} | {took:.0f} |", flush=True)
    for size in (1_000, 10_000, 100_000):
        tries = [await timed(http, url, message(prose(size, seed=size + seed))) for seed in range(3)]
        took = statistics.median(took for _, took in tries)
        print(f"| a message of {size:,} characters | {tries[0][0]} | {took:.0f} |", flush=True)
    for count in (64, 640):
        answers = await asyncio.gather(*(timed(http, url, message()) for _ in range(count)))
        for outcome, number in sorted(Counter(outcome for outcome, _ in answers).items()):
            took = max(took for one, took in answers if one == outcome)
            print(f"| {count} messages at once | {number} of {outcome} | {took:.0f} |", flush=True)
    print(f"\nPeak memory at the end: {peak_mib()} MiB")


async def main(folder: Path) -> None:
    rig = Rig(folder, "limits", HOMECREW_MODEL="instant", HOMECREW_CONTEXT="65536")
    port = rig.settings.ollama_url.rpartition(":")[2]
    async with local_client() as http, rig.process(sys.executable, instant_model.__file__, port):
        await rig.answering(http, f"{rig.settings.ollama_url}/api/version")
        async with rig.homecrew(http) as manager:
            await measure(http, manager)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    asyncio.run(main(Path(sys.argv[1]).resolve()))
