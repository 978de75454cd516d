import asyncio
import signal
import socket
from pathlib import Path

import psutil
import pytest

from tests.crew import MEMBERS, RUDE, until
from tests.scripted_ollama import chunk, last_chunk, text_of


def port_is_free(crew, member):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", int(crew.url(member).rpartition(":")[2]))) != 0


async def ready(process):
    async with asyncio.timeout(60):
        while b"ready" not in (line := await process.stdout.readline()):
            assert line, await process.stderr.read()


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
async def test_up_runs_five_processes_and_leaves_none_behind(idle_crew, ending):
    async with idle_crew.process("up") as up:
        await ready(up)
        children = psutil.Process(up.pid).children(recursive=True)
        assert sum(any(c.status == "LISTEN" for c in child.net_connections()) for child in children) == 5
        assert (await idle_crew.send()).status_code == 200
        up.send_signal(ending)
        _, errors = await up.communicate()
        await until(lambda: all(map(gone, children)))
        assert (up.returncode, errors) == (-9 if ending == signal.SIGKILL else 0, b"")


async def test_up_restarts_a_service_that_dies(idle_crew):
    async def answers():
        return (await idle_crew.send()).status_code == 200

    async with idle_crew.process("up") as up:
        await ready(up)
        port = int(idle_crew.environ["AGENT_QWEN_PORT"])
        children = psutil.Process(up.pid).children(recursive=True)
        [agent] = [child for child in children if any(c.laddr.port == port for c in child.net_connections())]
        agent.kill()
        await until(lambda: gone(agent))
        assert await until(answers)


async def test_a_taken_port_is_one_clear_line(idle_crew):
    with socket.create_server(("127.0.0.1", int(idle_crew.environ["AGENT_PHI3_PORT"]))):
        ran = await idle_crew.command("up")
    assert (ran.code, ran.err.count("\n"), "AGENT_PHI3_PORT" in ran.err) == (1, 1, True)


async def test_ask_starts_the_team_ignores_proxies_and_stops_it(idle_crew):
    idle_crew.ollama.say("[bold]Plain\x1b[2J")
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        address = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        idle_crew.environ |= dict.fromkeys(("HTTP_PROXY", "http_proxy", "ALL_PROXY"), address) | {
            "NO_PROXY": ""
        }
        ran = await idle_crew.command("ask", "codecrafter", "Hello", "there")
        proxy.setblocking(False)
        with pytest.raises(BlockingIOError):
            proxy.accept()
    assert (ran.code, ran.out, ran.err) == (0, "[bold]Plain\\x1b[2J\n", "")
    assert all(port_is_free(idle_crew, member) for member in MEMBERS)


async def test_json_is_one_object_even_for_a_failure(idle_crew):
    ran = await idle_crew.command("status", "--json")
    assert (ran.code, "homecrew up" in ran.json["error"]) == (1, True)


async def test_advice_names_the_command_that_the_user_came_through(idle_crew):
    idle_crew.environ["HOMECREW_COMMAND"] = "./run"
    assert "Start it with `./run up`." in (await idle_crew.command("status")).err


async def test_looking_after_a_running_team(crew):
    await crew.send(RUDE, sender="agent-phi3", id="bad")
    assert "1 of 3" in (await crew.command("status")).out
    assert (await crew.command("log")).out == crew.recording()
    assert "fucking" in (await crew.command("flags", "show", "bad")).out
    assert (await crew.command("moderate", "-", stdin=RUDE)).out.startswith("flagged (wordlist")
    assert (await crew.command("reinstate", "deploymaster", "--json")).json["warningCount"] == 0


async def test_a_users_scenario_is_played_with_each_speaker_seeing_the_last(crew):
    step = '[[steps]]\nspeaker = "{}"\nto = "{}"\nperformative = "{}"\nsay = "Go."\n'
    steps = step.format("CodeCrafter", "CodeQualifier", "propose") + step.format(
        "CodeQualifier", "team", "decide"
    )
    (crew.home / "mine.toml").write_text(f'title = "Mine"\ntopic = "a kite"\n{steps}')
    crew.ollama.say("Use paper.", "REJECT. It tears.")
    result = (await crew.command("demo", "--scenario", "mine.toml", "--json")).json
    assert [(one["from"], one["to"], one["performative"]) for one in result["messages"]] == [
        ("agent-llama3", "agent-mistral", "propose"),
        ("agent-mistral", "team", "reject"),
    ]
    assert "a kite" in text_of(crew.ollama.chats[1])
    assert "Use paper." in text_of(crew.ollama.chats[1])
    assert "It tears." in Path(result["log"]).read_text()


async def test_chat_keeps_one_thread_and_survives_a_refusal(crew):
    crew.ollama.say("Noted.", "It is PELICAN.")
    lines = f"The word is PELICAN.\r\n\n{RUDE}\n@nobody hi\n@navigator What was the word?\n"
    ran = await crew.command("chat", "codecrafter", "--thread", "t", stdin=lines)
    assert (ran.code, ran.out) == (0, "Noted.\nIt is PELICAN.\n")
    assert "The word is PELICAN." in text_of(crew.ollama.chats[1])
    assert "Moderation refused" in ran.err
    assert (await crew.command("threads", "search", "pelican")).out.startswith("t ")
    assert "## Project Navigator to user" in (await crew.command("threads", "export", "t")).out


async def test_discuss_reads_a_piped_topic_and_saves_the_talk(crew):
    minutes = (await crew.command("discuss", "--turns", "3", "--json", stdin="a hiking app\n")).json
    assert len(minutes["messages"]) == 3
    assert Path(minutes["transcript"]).name.startswith("a-hiking-app-")


async def test_a_command_that_started_the_team_waits_for_another_that_uses_it(idle_crew):
    gates = asyncio.Event(), asyncio.Event()
    idle_crew.ollama.say(*([gate, chunk("Done."), last_chunk()] for gate in gates))
    async with idle_crew.process("ask", "navigator", "One") as first:
        await until(lambda: idle_crew.ollama.chats)
        second = asyncio.create_task(idle_crew.command("ask", "navigator", "Two"))
        await until(lambda: idle_crew.ollama.chats[1:])
        gates[0].set()
        assert b"Another command" in await first.stderr.readline()
        gates[1].set()
        assert ((await second).out, await first.wait()) == ("Done.\n", 0)
