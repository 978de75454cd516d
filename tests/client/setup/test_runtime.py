import asyncio
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from client.setup.runtime import can_start_at
from shared.errors import Unavailable
from tests.crew import until

SERVE = """
import asyncio, sys
from client.setup.ready import serve_models
from client.terminal import err
from shared.personas import load_team
from shared.settings import load_settings
asyncio.run(serve_models(load_settings(), load_team(load_settings()), err))
print([name for name in ("rattler", "huggingface_hub") if name in sys.modules])
"""


def left_in_group(group):
    """The live processes of a process group, once those that are ending have had time to."""
    for _ in range(400):
        left = []
        for process in psutil.process_iter(["status"]):
            try:
                if os.getpgid(process.pid) == group and process.info["status"] != psutil.STATUS_ZOMBIE:
                    left.append(process.pid)
            except ProcessLookupError:
                continue
        if not left:
            break
        time.sleep(0.05)
    return left


async def test_a_running_ollama_is_used_and_left_running(computer, store, hub):
    store.models["llama3:latest"] = {}
    computer.install_ollama("exit 1")
    await computer.set_up()
    await computer.set_up()
    assert (computer.said, hub.requests) == ("", [])
    assert not (computer.folder / "cache").exists()


async def test_the_installed_ollama_is_started_without_cloud_and_stopped_with_its_runners(computer):
    computer.install_ollama()
    async with computer.ready(HOMECREW_TOKEN="secret", OLLAMA_NO_CLOUD="0"):
        server, runner = computer.started["pids"]
        assert os.getpgid(runner) == server
    assert left_in_group(server) == []
    environ = computer.started["environ"]
    assert computer.started["argv"] == ["serve"]
    assert (environ["OLLAMA_NO_CLOUD"], environ["OLLAMA_NUM_PARALLEL"]) == ("1", "2")
    assert not {"HOMECREW_TOKEN", "OLLAMA_MODELS"} & set(environ)


async def test_an_ollama_that_we_started_is_restarted_when_it_dies(computer):
    def successor():
        with suppress(ValueError):  # The file is being written.
            return computer.started["pids"][0] != first and computer.started["pids"][0]

    computer.install_ollama()
    async with computer.ready():
        first = computer.started["pids"][0]
        os.kill(first, signal.SIGKILL)
        second = await until(successor)
        assert (left_in_group(first), "Restarting it" in computer.said) == ([], True)
    assert left_in_group(second) == []


async def test_our_own_ollama_keeps_its_models_in_the_cache_and_the_users_slots(computer):
    computer.install_ollama(path=computer.folder / "cache/ollama/bin/ollama")
    await computer.set_up(OLLAMA_NUM_PARALLEL="5", HOMECREW_ENGINE="ollama")
    assert computer.started["environ"]["OLLAMA_MODELS"] == str(computer.folder / "cache/models")
    assert computer.started["environ"]["OLLAMA_NUM_PARALLEL"] == "5"


async def test_ollama_is_stopped_when_the_set_up_after_it_fails(computer):
    computer.install_ollama()
    with pytest.raises(Exception, match="Cannot read the model"):
        await computer.set_up(HOMECREW_MODEL="./absent.gguf")
    assert left_in_group(computer.started["pids"][0]) == []


async def test_two_commands_that_start_together_both_get_an_ollama(computer):
    computer.install_ollama()
    both = asyncio.Barrier(2)

    async def command():
        async with computer.ready():
            return await both.wait()

    assert sorted(await asyncio.gather(command(), command())) == [0, 1]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_nothing_outlives_the_parent(computer, stop):
    computer.install_ollama()
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SERVE], env=computer.environ, **pipes) as parent:
        first_line = parent.stderr.readline()
        parent.send_signal(stop)
        slow_imports, complaints = parent.communicate()
    assert first_line == "The models are ready.\n"
    assert left_in_group(computer.started["pids"][0]) == []
    if stop != signal.SIGKILL:
        assert (parent.returncode, slow_imports, complaints) == (0, "[]\n", "")


async def test_an_ollama_that_dies_at_its_start_is_quoted(computer):
    computer.install_ollama("echo 'Error: mkdir /models: permission denied' >&2; exit 1")
    with pytest.raises(Unavailable, match=r"permission denied\)\. See .*ollama\.log"):
        await computer.set_up()


async def test_another_program_at_ollamas_address_is_named(computer, hub):
    with pytest.raises(Unavailable, match=r"does not answer as Ollama does \(status 403\)"):
        await computer.set_up(OLLAMA_HOST=hub.url)


async def test_nothing_is_started_for_an_address_that_is_not_ours(computer):
    computer.install_ollama()
    with pytest.raises(Unavailable, match="Start it there"):
        await computer.set_up(OLLAMA_HOST=f"http://{computer.environ['OLLAMA_HOST']}/behind-a-proxy")
    assert not (computer.folder / "started.json").exists()


def test_only_plain_loopback_addresses_are_ours():
    assert all(map(can_start_at, ["http://127.0.0.1:1", "http://localhost:1", "http://[::1]:1"]))
    assert not any(map(can_start_at, ["http://box:11434", "http://192.0.2.1:1", "https://localhost:1"]))


async def test_a_personas_own_server_that_is_down_does_not_stop_the_team(computer, store):
    store.models["llama3:latest"] = {}
    computer.add_persona("agent-phi3", f'server = "127.0.0.1:{computer.environ["AGENT_PHI3_PORT"]}"')
    await computer.set_up()
    assert "cannot be reached. Start it for agent-phi3." in computer.said
