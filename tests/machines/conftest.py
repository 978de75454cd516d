"""A second home stands for a second machine, with a relay between the two that a test can meddle in."""

import aiohttp
import pytest
from aiohttp import web

from shared.pairing import key_pair
from tests.crew import Crew


class Relay:
    """Passes sealed calls on. `on_call` may change an envelope, and `on_line` a line of its answer into several."""

    def __init__(self, target, session):
        self.target, self._session = target, session
        self._connections = set()
        self.is_cut = False
        self.turned_away = 0
        self.calls = []
        self.on_call = lambda envelope: envelope
        self.on_line = lambda line: [line]

    def cut(self):
        self.is_cut = True
        for connection in self._connections:
            connection.abort()

    async def pass_on(self, request):
        self._connections.add(request.transport)
        response = web.StreamResponse()
        if self.is_cut:
            self.turned_away += 1
            request.transport.abort()
            return response
        self.calls.append(await request.read())
        async with self._session.post(f"{self.target}/didcomm", data=self.on_call(self.calls[-1])) as answer:
            response.set_status(answer.status)
            await response.prepare(request)
            async for line in answer.content:
                await response.write(b"".join(self.on_line(line)))
        return response


class Second(Crew):
    def __init__(self, home, first):
        super().__init__(home, first.ollama)
        self.first = first
        self.environ |= {
            "MANAGER_IDENTITY": key_pair(first.settings, "manager").did,
            "HOMECREW_TOKEN": "theirs",
        }

    def identity(self, agent="agent-qwen"):
        return key_pair(self.settings, agent).did

    async def add(self, agent="agent-qwen", **fields):
        body = {"url": self.url(agent), "identity": self.identity(agent)} | fields
        return await self.first.call("PUT", f"/agents/{agent}", json=body)


@pytest.fixture
async def first(idle_crew):
    idle_crew.environ["HOMECREW_TOKEN"] = "the-operators"
    return await idle_crew.start("manager")


@pytest.fixture
async def second(tmp_path, first):
    (tmp_path / "second").mkdir()
    crew = Second(tmp_path / "second", first)
    async with crew.http:
        yield await crew.start("agent-qwen")
    await crew.stop()


@pytest.fixture
async def relay(second):
    """agent-qwen has joined, through this."""
    async with aiohttp.ClientSession(read_bufsize=2**23) as session:
        relay, app = Relay(second.url("agent-qwen"), session), web.Application(client_max_size=2**24)
        app.router.add_post("/didcomm", relay.pass_on)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        relay.address = f"127.0.0.1:{runner.addresses[0][1]}"
        assert (await second.add(url=relay.address)).status_code == 200
        yield relay
        await runner.cleanup()
