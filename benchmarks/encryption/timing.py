"""What encryption adds to an exchange: two teams on an instant model, one sealed, asked by turns."""

import argparse
import statistics
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import httpx
import uvloop

from benchmarks.conversations import instant_model as model
from benchmarks.conversations.rig import Rig, free_ports, posted
from shared.http import local_client

WARM_UP = 50
SENTENCE = "How is the next task going, and what is left to do? "


@asynccontextmanager
async def instant_model(folder: Path, http: httpx.AsyncClient) -> AsyncIterator[dict[str, str]]:
    """The settings of a team that uses it."""
    rig, [port] = Rig(folder, "model"), free_ports(1)
    async with rig.process(sys.executable, model.__file__, str(port)):
        await rig.answering(http, f"http://127.0.0.1:{port}/api/tags")
        yield {"OLLAMA_HOST": f"127.0.0.1:{port}", "HOMECREW_MODEL": "instant", "HOMECREW_CLASSIFIER": "off"}


async def exchange(http: httpx.AsyncClient, manager: str, size: int) -> float:
    content = (SENTENCE * size)[:size]
    message = {"from": "user", "to": "agent-qwen", "performative": "query", "content": content}
    started = time.perf_counter()
    await posted(http, f"{manager}/message?summary=false", message)
    return 1000 * (time.perf_counter() - started)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the teams' homes")
    parser.add_argument("--exchanges", type=int, default=1000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2048], help="of the message, in bytes")
    options = parser.parse_args()
    async with local_client() as http, AsyncExitStack() as stack:
        settings, managers = await stack.enter_async_context(instant_model(options.folder, http)), []
        for encrypt in (False, True):
            rig = Rig(options.folder, "team", HOMECREW_ENCRYPT=str(encrypt), **settings)
            managers.append(await stack.enter_async_context(rig.homecrew(http)))
            agents = (await http.get(f"{managers[-1]}/status")).json()["agents"]
            assert agents["agent-qwen"]["encrypted"] == encrypt
        print("| message | plain | sealed | added, median | added, 95th percentile |\n|---|---|---|---|---|")
        for size in options.sizes:
            pairs = [
                [await exchange(http, manager, size) for manager in managers]
                for _ in range(WARM_UP + options.exchanges)
            ][WARM_UP:]
            added = [sealed - plain for plain, sealed in pairs]
            medians = map(statistics.median, [*zip(*pairs, strict=True), added])
            figures = [*medians, statistics.quantiles(added, n=20)[-1]]
            print(f"| {size:,} bytes | {' | '.join(f'{figure:.2f} ms' for figure in figures)} |")


if __name__ == "__main__":
    uvloop.run(main())
