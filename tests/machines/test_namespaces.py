"""The manager, the agents and the model server on three networks, run by the commands of docs/machines.md."""

import asyncio
import base64
import json
import socket
from contextlib import AsyncExitStack

import httpx
import pytest

from shared.pairing import key_pair
from tests.building import DOUBLE, RIGHT, USER_TEST, Builder, fenced
from tests.crew import MEMBERS, Crew, message, until
from tests.namespaces import namespaces
from tests.scripted_ollama import ScriptedOllama, chunk, last_chunk


class Machine(Crew):
    def __init__(self, home, ollama, network, model_server):
        home.mkdir()
        super().__init__(home, ollama)
        self.network, self.prefix = network, network.enter
        self.environ |= {"OLLAMA_HOST": model_server, "HOMECREW_CACHE": str(home / "cache")}

    async def curl(self, *arguments):
        command = [*self.prefix, "curl", "-s", "--noproxy", "*", "-w", "%{http_code}", *arguments]
        out, _ = await (
            await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
        ).communicate()
        return httpx.Response(int(out[-3:]), content=out[:-3])

    async def call(self, method, path, params=None, **body):
        url = httpx.URL(self.url() + path, params=params)
        return await self.curl("-X", method, str(url), *(["-d", json.dumps(body["json"])] if body else []))


async def said(stream, words):
    async with asyncio.timeout(60):
        while words not in (line := (await stream.readline()).decode()):
            assert line, f"It ended without saying {words}."
    return line


@pytest.fixture
async def machines(tmp_path):
    async with AsyncExitStack() as stack:
        here, there, models = stack.enter_context(namespaces(3))
        here.cable(there, "between", "10.1.0")
        here.cable(models, "first", "10.2.0")
        there.cable(models, "second", "10.3.0")
        listener = stack.enter_context(models.socket(socket.AF_INET, socket.SOCK_STREAM))
        listener.bind(("0.0.0.0", 11434))
        ollama = await stack.enter_async_context(ScriptedOllama().running(listener=listener))
        first = Machine(tmp_path / "first", ollama, here, "10.2.0.2")
        second = Machine(tmp_path / "second", ollama, there, "10.3.0.2")
        first.environ["HOMECREW_SILENCE_TIMEOUT"] = "20"  # So that it dials again after 2.5 s.

        manager = await stack.enter_async_context(first.process("serve", "manager"))
        identity = (await first.command("identity")).out.strip()
        joining = await stack.enter_async_context(second.process("join", "agent-qwen", identity))
        second.environ |= {"MANAGER_IDENTITY": identity, "HOMECREW_BIND": "0.0.0.0"}
        others = {one: await stack.enter_async_context(second.process("serve", one)) for one in MEMBERS[1:-1]}
        await said(manager.stderr, "is ready")
        added = await first.command(*(await said(joining.stdout, "homecrew agents add")).split()[1:])
        assert added.code == 0, added.err
        for agent, process in others.items():
            await said(process.stderr, "is ready")
            url = second.url(agent).replace("127.0.0.1", "10.1.0.2")
            where = {"url": url, "identity": key_pair(second.settings, agent).did}
            assert (await first.call("PUT", f"/agents/{agent}", json=where)).status_code == 200
        yield first, second


def shows(frames, text):
    """As it is, or in base64 at any offset."""
    spellings = [base64.urlsafe_b64encode(b"." * shift + text.encode())[4:-4] for shift in range(3)]
    return any(spelling in frames for spelling in [text.encode(), *spellings])


async def test_a_discussion_and_a_build_outlast_a_cut_link_that_shows_no_text(machines):
    first, second = machines
    ollama, was_cut = first.ollama, asyncio.Event()

    def cutting(text):
        """The model's answer, with the cable pulled when half of it is written."""
        return [chunk(text[:9]), was_cut, chunk(text[9:]), last_chunk()]

    async def cut_and_mend(is_under_way):
        async def has_given_way():
            queues = (await first.get("/status")).json()["queues"]
            return not any(queue["running"] for queue in queues.values())

        await until(is_under_way, 60)
        second.network.ip("link set between down")
        was_cut.set()
        assert (await first.get("/status")).json()["agents"]["agent-qwen"]["status"] == "offline"
        await until(has_given_way)
        was_cut.clear()
        second.network.ip("link set between up")

    with first.network.capture("between") as link, second.network.capture("second") as to_model:
        # The first cut comes before an agent's turn, and the second in the middle of one.
        turns = [f"ACCEPT the walrus remark number {number}." for number in range(6)]
        ollama.say(cutting(turns[0]), turns[1], cutting(turns[2]), *turns[3:])
        talk = asyncio.create_task(
            first.post("/discussions", {"topic": "a lighthouse for puffins", "turns": 6})
        )
        await cut_and_mend(lambda: len(ollama.chats) == 1)
        await cut_and_mend(lambda: len(ollama.chats) == 3)
        minutes = (await talk).json()
        assert ([one["content"] for one in minutes["messages"]], minutes.get("errors")) == (turns, None)
        assert len(ollama.chats) == 6

        team = await Builder(first).needs("python")
        team.says(code=[cutting(fenced(RIGHT))])
        build_id = await team.start(tests={"test_twice.py": USER_TEST})
        await cut_and_mend(lambda: team.asked["code"])
        build = await team.result(build_id)
        assert (build["status"], len(team.asked["code"])) == ("verified", 1), build

        stored = [event["message"]["content"] for event in await first.events("message")]
        assert [sum(text in one for one in stored) for text in [*turns, RIGHT.strip()]] == [1] * 7
        assert await first.events("failure") == []

        agent = second.url("agent-qwen").replace("127.0.0.1", "10.1.0.2")
        plain = await first.curl(f"{agent}/message", "-d", json.dumps(message("a plain control text")))
        assert plain.status_code == 401

    assert link.count(b'"ciphertext"') > 20
    assert shows(link, "a plain control text")
    for text in ("a lighthouse for puffins", "the walrus remark", DOUBLE[:28], "return 2 * n"):
        assert (shows(link, text), shows(to_model, text)) == (False, True), text
    assert (await second.curl(first.url().replace("127.0.0.1", "10.1.0.1"))).status_code == 0
