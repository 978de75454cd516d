import asyncio
import signal
from contextlib import suppress

import httpx
import psutil
import pytest

from tests.client.test_commands import gone, ready
from tests.crew import until
from tests.scripted_ollama import chunk, last_chunk


@pytest.mark.parametrize("victim", ["the manager", "what the services are forked from"])
async def test_up_recovers_even_if_nobody_reads_what_it_says(idle_crew, victim):
    async def answers():
        with suppress(httpx.HTTPError):
            return (await idle_crew.send()).status_code == 200

    async with idle_crew.process("up") as up:
        await ready(up)
        up._transport.get_pipe_transport(2).close()
        assert (await idle_crew.send(threadId="t")).status_code == 200
        children, port = (
            psutil.Process(up.pid).children(recursive=True),
            int(idle_crew.environ["MANAGER_PORT"]),
        )
        [manager] = [one for one in children if any(c.laddr.port == port for c in one.net_connections())]
        (manager if victim == "the manager" else manager.parent()).kill()
        await until(lambda: gone(manager))
        await until(answers, 60)
        assert len((await idle_crew.get("/threads/t")).json()["messages"]) == 2
        children += psutil.Process(up.pid).children(recursive=True)
        up.kill()
        assert await until(lambda: all(map(gone, children)))


async def test_up_leaves_nothing_behind_when_it_is_killed_while_starting(idle_crew):
    def services_forked():
        children = psutil.Process(up.pid).children(recursive=True)
        return len(children) > 3 and children

    async with idle_crew.process("up") as up:
        children = await until(services_forked, 60)
        up.kill()
        assert await until(lambda: all(map(gone, children)), 60)


async def test_under_nohup_a_command_outlives_its_terminal(crew):
    gate, crew.prefix = asyncio.Event(), ["nohup"]
    crew.ollama.say([gate, chunk("Done."), last_chunk()])
    async with crew.process("ask", "navigator", "Hello") as ask:
        await until(lambda: crew.ollama.chats)
        ask.send_signal(signal.SIGHUP)
        gate.set()
        assert (await ask.stdout.read(), await ask.wait()) == (b"Done.\n", 0)
