"""The built-in engine's processes, on a real small model."""

import re
import signal
import stat
import subprocess

import psutil
import pytest

from client.engine.server import engine_running
from shared.http import bearer, local_client
from shared.models.chat import Prompt, Turn
from shared.models.engine import Engine, EngineAddress
from shared.models.sources import source_of
from shared.settings import load_settings
from tests.crew import until
from tests.real_ollama import HOMECREW, MODEL, machine_with_model

NAME = source_of(MODEL).name


def asking(system, question="Hello"):
    return Prompt(
        turns=[Turn(role="system", content=system), Turn(role="user", content=question)], max_tokens=2
    )


def workers_of(parent):
    alive = (one for one in psutil.Process(parent).children() if one.status() != psutil.STATUS_ZOMBIE)
    return [one for one in alive if one.cmdline()[-1].endswith("worker.py")]


@pytest.fixture(scope="module")
def environ(tmp_path_factory):
    return machine_with_model(tmp_path_factory)


@pytest.fixture
async def http():
    async with local_client() as http:
        yield http


@pytest.fixture
async def engine(environ, http):
    settings = load_settings(environ)
    async with engine_running(settings):
        yield Engine(EngineAddress.read(settings), http, settings)
    assert workers_of(None) == []


async def test_it_listens_on_loopback_and_serves_only_who_has_the_key(engine, environ, http):
    await engine.chat(NAME, asking("Be brief."))
    [worker] = workers_of(None)
    [listening] = [one.laddr for one in worker.net_connections() if one.status == psutil.CONN_LISTEN]
    assert listening.ip == "127.0.0.1"
    for url in (f"{engine.url}/load", f"http://127.0.0.1:{listening.port}/v1/chat/completions"):
        for key in (None, "wrong"):
            assert (await http.post(url, json={"model": NAME}, headers=bearer(key))).status_code == 401
    assert engine.address.key not in repr([worker.cmdline(), worker.environ()])
    assert stat.S_IMODE(EngineAddress.file(load_settings(environ)).stat().st_mode) == 0o600


async def test_a_judge_and_a_persona_do_not_evict_each_others_prompt(engine, environ):
    judge, persona = "You judge whether a text is rude. " * 20, "You write Python for a team. " * 20
    for question in ("Hello", "Good day"):
        for system in (judge, persona):
            await engine.chat(NAME, asking(system, question))
    log = load_settings(environ).home / "logs/engine.log"

    def tokens_read():
        counts = re.findall(r"prompt eval time = .* / +(\d+) tokens", log.read_text())
        return len(counts) == 4 and list(map(int, counts))

    counts = await until(tokens_read)
    assert min(counts[:2]) > 100
    assert max(counts[2:]) < 15


async def test_a_model_that_died_or_was_unloaded_is_loaded_again(engine):
    await engine.chat(NAME, asking("Be brief."))
    (worker := workers_of(None)[0]).kill()
    await until(lambda: not worker.is_running())
    assert (await engine.chat(NAME, asking("Be brief."))).text
    await engine.unload(NAME)
    assert workers_of(None) == []


async def test_an_idle_model_gives_its_memory_back_and_wakes_for_the_next_call(engine, monkeypatch):
    monkeypatch.setattr("client.engine.workers.IDLE_SECONDS", 1)
    await engine.chat(NAME, asking("Be brief."))
    [worker] = workers_of(None)
    loaded = worker.memory_info().rss
    await until(lambda: worker.memory_info().rss < loaded / 2)
    assert (await engine.chat(NAME, asking("Be brief."))).text


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
async def test_it_ends_with_the_command_that_started_it(environ, http, stop):
    settings = load_settings(environ)
    with subprocess.Popen([HOMECREW, "serve", "ollama"], env=environ) as parent:  # noqa: ASYNC220
        try:
            address = await until(lambda: EngineAddress.read(settings))
            await Engine(address, http, settings).chat(NAME, asking("Be brief."))
            [worker] = workers_of(parent.pid)
        finally:
            parent.send_signal(stop)
    await until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    assert EngineAddress.read(settings) is None
