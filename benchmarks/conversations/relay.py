"""What Homecrew itself costs: exchanges with an instant model, beside a bare two-hop FastAPI relay."""

import asyncio
import itertools
import statistics
import sys
import time
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp
import uvloop

from benchmarks.conversations.contest import Figures, contest, parser_for
from benchmarks.conversations.rig import Rig, free_ports
from shared.http import local_client

CONTESTANTS = ("homecrew", "bare-relay")
CLIENTS = 32
WARM_UP_SECONDS = 1
HERE = Path(__file__).parent


async def load(url: str, clients: int, seconds: float) -> tuple[list[float], float]:
    """How long each exchange took, and how long all of them did. Each client sends one after another."""
    times, numbers, started = list[float](), itertools.count(), time.perf_counter()

    async def client(session: aiohttp.ClientSession) -> None:
        while (sent := time.perf_counter()) < started + seconds:
            content = f"How is task {next(numbers)} going, and what is left to do?"
            message = {"from": "user", "to": "agent-qwen", "performative": "query", "content": content}
            async with session.post(f"{url}/message", json=message) as answer:
                exchange = await answer.json()
            if not exchange.get("summary"):
                raise SystemExit(f"{url} answered {answer.status}: {exchange}")
            times.append(time.perf_counter() - sent)

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
        return times, time.perf_counter() - started


async def run(folder: Path, name: str, seconds: float) -> Figures:
    ports = [str(port) for port in free_ports(3)]
    model, agent, manager = (f"http://127.0.0.1:{port}" for port in ports)
    rig = Rig(folder, name, OLLAMA_HOST=model, HOMECREW_MODEL="instant", HOMECREW_CLASSIFIER="off")
    async with local_client() as http, AsyncExitStack() as stack:

        async def start(script: str, port: str, *urls: str) -> None:
            await stack.enter_async_context(rig.process(sys.executable, HERE / script, port, *urls))
            await rig.answering(http, f"http://127.0.0.1:{port}/api/tags")

        await start("instant_model.py", ports[0])
        if name == "homecrew":
            manager = await stack.enter_async_context(rig.homecrew(http))
        else:
            await start("bare_relay.py", ports[1], model)
            await start("bare_relay.py", ports[2], model, agent)
        warm_up, _ = await load(manager, CLIENTS, WARM_UP_SECONDS)
        alone, _ = await load(manager, 1, seconds)
        crowd, elapsed = await load(manager, CLIENTS, seconds)
        chats = (await http.get(f"{model}/api/tags")).json()["chats"]
    return {
        "median exchange, ms": 1000 * statistics.median(alone),
        f"exchanges a second, {CLIENTS} clients": len(crowd) / elapsed,
        "model calls an exchange": chats / len(warm_up + alone + crowd),
    }


async def main() -> None:
    parser = parser_for(__doc__, CONTESTANTS)
    parser.add_argument("--seconds", type=float, default=5, help="for one client, and again for many")
    options = parser.parse_args()
    await contest(
        options, f"relay, {options.seconds:g} s", lambda name: run(options.folder, name, options.seconds)
    )


if __name__ == "__main__":
    uvloop.run(main())
