"""A whole team on real sockets, inside the test's own event loop."""

import asyncio
import itertools
import json
import os
import signal
import socket
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest

from services.agents import app as agent_app
from services.manager import app as manager_app
from shared.http import bearer, tls_context
from shared.personas import load_team
from shared.ports import listen
from shared.settings import load_settings
from tests.scripted_ollama import ScriptedOllama

MEMBERS = ("manager", "agent-mistral", "agent-llama3", "agent-phi3", "agent-qwen")
RUDE = "You fucking idiot, this is shit."
HOMECREW = Path(sys.executable).with_name("homecrew")
on_module_crew = pytest.mark.asyncio(loop_scope="module")


def _ports():
    """Below those that the system hands out, and apart from other test processes', so none is taken later."""
    first = 10_000 + os.getpid() % 200 * 100
    for port in itertools.cycle(range(first, first + 100)):
        try:
            socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        yield port


_PORTS = _ports()


def free_ports(count):
    return list(itertools.islice(_PORTS, count))


def message(content="How is it going?", to="agent-qwen", sender="user", performative="query", **fields):
    return {"from": sender, "to": to, "performative": performative, "content": content, **fields}


async def until(condition, seconds=20):
    """Wait for something that another task or process does."""
    async with asyncio.timeout(seconds):
        while True:
            result = condition()
            if result := (await result if asyncio.iscoroutine(result) else result):
                return result
            await asyncio.sleep(0.02)


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Crew:
    """Change `environ` or write files into `home`, then `start()`. The judge and the classifier are off."""

    def __init__(self, home, ollama):
        self.home = home
        self.ollama = ollama
        self.environ = {
            "HOMECREW_HOME": str(home),
            "OLLAMA_HOST": ollama.url,
            "HOMECREW_JUDGE_MODEL": "off",
            "HOMECREW_CLASSIFIER": "off",
        }
        for member, port in zip(MEMBERS, free_ports(len(MEMBERS)), strict=True):
            self.environ[f"{member.upper().replace('-', '_')}_PORT"] = str(port)
        self.http = httpx.AsyncClient(trust_env=False, timeout=120, verify=tls_context())
        self.prefix = []  # What `homecrew` is run through.
        self._running = {}

    @property
    def settings(self):
        return load_settings(self.environ)

    def url(self, member="manager"):
        return load_team(self.settings).member(member).address

    async def start(self, *members):
        settings = self.settings
        team = load_team(settings)
        for me in map(team.member, members) if members else team.everyone:
            app = manager_app if me.id == "manager" else agent_app
            stack = self._running[me.id] = AsyncExitStack()
            listener = stack.enter_context(listen(settings, me))
            # uvloop does this by itself. Without it, each answer on a reused connection waits 40 ms.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            await stack.enter_async_context(app.running(settings, team, me, listener))
        return self

    async def stop(self, *members):
        stacks = [self._running.pop(member) for member in members or list(self._running)]
        await asyncio.gather(*(stack.aclose() for stack in stacks))

    async def restart(self, *members):
        members = members or tuple(self._running)
        await self.stop(*members)
        await self.start(*members)

    async def call(self, method, path, at="manager", headers=None, **arguments):
        headers = bearer(self.environ.get("HOMECREW_TOKEN")) if headers is None else headers
        return await self.http.request(method, self.url(at) + path, headers=headers, **arguments)

    async def get(self, path, **arguments):
        return await self.call("GET", path, **arguments)

    async def post(self, path, body=None, **arguments):
        return await self.call("POST", path, json=body, **arguments)

    async def send(self, *arguments, summary=False, **fields):
        return await self.post("/message", message(*arguments, **fields), params={"summary": summary})

    async def warnings(self, agent):
        return (await self.get("/status")).json()["agents"][agent]["warningCount"]

    async def events(self, kind=None):
        events = (await self.get("/log", params={"limit": 10_000})).json()["events"]
        return [event for event in events if kind in (None, event["kind"])]

    def recording(self):
        return "".join(path.read_text() for path in sorted(self.home.glob("recordings/conversation-*.txt")))

    @asynccontextmanager
    async def process(self, *arguments):
        """The real `homecrew` command, in a process of its own."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("HOMECREW")}
        process = await asyncio.create_subprocess_exec(
            *self.prefix,
            HOMECREW,
            *arguments,
            env=inherited | self.environ,
            cwd=self.home,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
        )
        try:
            yield process
        finally:
            if process.returncode is None:
                process.send_signal(signal.SIGTERM)
            await process.communicate()

    async def command(self, *arguments, stdin=""):
        async with self.process(*arguments) as process, asyncio.timeout(120):
            out, err = await process.communicate(stdin.encode())
        return Ran(process.returncode, out.decode(), err.decode())


@asynccontextmanager
async def shared_crew(home, models=None, **environ):
    """A running team for all the tests of a module."""
    async with ScriptedOllama().running() as ollama:
        ollama.models = models or ollama.models
        crew = Crew(home, ollama)
        crew.environ |= environ
        async with crew.http:
            yield await crew.start()
        await crew.stop()
