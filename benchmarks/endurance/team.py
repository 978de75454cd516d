"""A team under `homecrew up`, on a scripted model server, with the judge and the classifier off."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import psutil

from benchmarks.conversations.rig import Rig
from tests.crew import MEMBERS

HOMECREW = Path(sys.executable).with_name("homecrew")
# Below the range that outgoing connections use, so none of those takes the port of a service that is down.
FIRST_PORT = 4500


class Team(Rig):
    def __init__(self, folder: Path, name: str, **settings: str) -> None:
        self.ports = {member: FIRST_PORT + n for n, member in enumerate([*MEMBERS, "model"])}
        ours = {f"{member.upper().replace('-', '_')}_PORT": str(self.ports[member]) for member in MEMBERS}
        ours |= {
            "OLLAMA_HOST": f"127.0.0.1:{self.ports['model']}",
            "HOMECREW_MODEL": "tiny:latest",
            "HOMECREW_CLASSIFIER": "off",
        }
        super().__init__(folder, name, **ours | settings)
        self.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Users' commands are compiled once.
        (self.home / "policy.toml").write_text("[strikes]\nlimit = 1000000\n")

    def url(self, path: str, member: str = "manager") -> str:
        return f"http://127.0.0.1:{self.ports[member]}{path}"

    def model(self, seconds_per_reply: float = 0) -> AbstractAsyncContextManager[None]:
        self.environ["PYTHONPATH"] = str(Path(__file__).parents[2])
        arguments = ("benchmarks.endurance.model", str(self.ports["model"]), str(seconds_per_reply))
        return self.process(sys.executable, "-m", *arguments)

    @asynccontextmanager
    async def up(self, http: aiohttp.ClientSession) -> AsyncIterator[float]:
        """Gives the seconds from the command until the manager answers."""
        await self.wait_for(http, "model")
        started = time.perf_counter()
        async with self.process(HOMECREW, "up", "--yes"):
            await self.wait_for(http, "manager")
            seconds = time.perf_counter() - started
            await self.wait_for(http, *MEMBERS)
            yield seconds

    async def wait_for(self, http: aiohttp.ClientSession, *members: str) -> None:
        async with asyncio.timeout(120):
            for member in members:
                while True:
                    with suppress(aiohttp.ClientError):
                        async with http.get(self.url("/status", member)):
                            break
                    await asyncio.sleep(0.02)

    def process_of(self, member: str) -> psutil.Process | None:
        """Only ever one that this benchmark started."""
        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                listening = [
                    one.laddr.port for one in child.net_connections("tcp4") if one.status == "LISTEN"
                ]
                if self.ports[member] in listening:
                    return child
        return None


def print_table(heading: list[str], rows: list[list[object]]) -> None:
    for row in (heading, ["---"] * len(heading), *rows):
        print(f"| {' | '.join(map(str, row))} |")
