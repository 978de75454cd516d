"""Which server gets the models, with files that have a header and no weights."""

import pytest

from client.engine.store import Store
from shared.errors import Failed, InvalidInput, Unavailable
from shared.http import local_client
from shared.models.chat import Prompt, Turn
from shared.models.choice import RoleModel
from shared.models.engine import EngineAddress
from shared.models.local import LocalModels
from shared.settings import load_settings
from tests.client.setup.servers import gguf_file
from tests.crew import until

NAME = "homecrew/tiny-gguf:acme"
HELLO = Prompt(turns=[Turn(role="user", content="Hello")], max_tokens=5)


@pytest.fixture
async def local(computer, hub):
    hub.repositories["acme/tiny-GGUF"] = {"tiny-Q4_K_M.gguf": gguf_file("tool_calls", context_length=2048)}
    computer.environ["HOMECREW_MODEL"] = "acme/tiny-GGUF"
    async with local_client() as http:
        yield LocalModels(http, load_settings(computer.environ))


async def names(local):
    return [model.name for model in await local.installed()]


def pull_into_our_ollama(computer):
    computer.install_ollama(path=computer.folder / "cache/ollama/bin/ollama")
    manifest = computer.folder / "cache/models/manifests/registry.ollama.ai/library/tiny/latest"
    manifest.parent.mkdir(parents=True)
    manifest.touch()


async def test_with_no_ollama_the_engine_serves_and_later_needs_no_network(computer, hub, local):
    await computer.set_up()
    hub.requests.clear()
    async with computer.ready():
        facts = await RoleModel(local, "acme/tiny-GGUF").facts()
    assert (facts.name, facts.context, facts.samples) == (NAME, 2048, 4)
    assert (facts.capabilities, hub.requests) == (["completion", "tools"], [])
    assert not list(computer.folder.glob("cache/ollama*"))
    with pytest.raises(Unavailable, match="is not running"):
        await local.chat(NAME, HELLO)


async def test_the_users_own_files_are_served_where_they_are_with_all_their_parts(computer, local):
    parts = [computer.folder / f"big-0000{number}-of-00002.gguf" for number in (1, 2)]
    for part in parts:
        part.write_bytes(gguf_file())
    async with computer.ready(QWEN_MODEL=str(parts[0])):
        stored = Store(computer.folder / "cache").models()
        name = await RoleModel(local, str(parts[0])).name()
        assert [path.readlink() for path in stored[name]] == parts
        parts[1].unlink()
        assert await names(local) == [NAME]


@pytest.mark.parametrize(
    ("content", "cause"),
    [(gguf_file(template=None), "no chat template"), (gguf_file()[:50], "not a whole GGUF")],
)
async def test_a_file_that_cannot_chat_is_refused(computer, content, cause):
    (computer.folder / "base.gguf").write_bytes(content)
    with pytest.raises(InvalidInput, match=cause):
        await computer.set_up(HOMECREW_MODEL="base.gguf")


async def test_a_model_that_does_not_load_names_the_cause_and_the_log(computer, local):
    async with computer.ready():
        with pytest.raises(Failed, match=r"did not load \(.*error loading model.*engine\.log"):
            await local.chat(NAME, HELLO)


async def test_an_ollama_that_the_user_gets_later_is_given_the_engines_file(computer, hub, local, request):
    await computer.set_up()
    hub.requests.clear()
    store = request.getfixturevalue("store")
    await computer.set_up()
    assert (list(store.models), hub.requests) == ([NAME], [])


async def test_the_setting_keeps_the_engine_beside_the_users_ollama(computer, store, local):
    store.models["llama3:latest"] = {}
    async with computer.ready(HOMECREW_ENGINE="builtin"):
        assert await names(local) == [NAME, "llama3:latest"]
        assert (await local.chat("llama3:latest", HELLO)).text == "Hello"


async def test_an_nvidia_card_gets_ollama(computer, local, monkeypatch):
    monkeypatch.setattr("client.setup.engines.nvidia_memory", lambda: 8e9)
    computer.install_ollama(path=computer.folder / "cache/ollama/bin/ollama")
    async with computer.ready():
        assert await names(local) == ["tiny:latest", NAME]
    assert Store(computer.folder / "cache").models() == {}


async def test_the_models_of_the_ollama_that_homecrew_installed_keep_working(computer, hub, local):
    pull_into_our_ollama(computer)
    async with computer.ready(HOMECREW_MODEL=""):
        assert (await RoleModel(local, None).complete(HELLO)).text == "Hello"
    assert hub.requests == []


async def test_a_model_that_is_pulled_beside_a_running_team_becomes_available(computer, local):
    async def is_there():
        return await names(local) == [NAME, "tiny:latest"]

    async with computer.ready():
        pull_into_our_ollama(computer)
        assert await until(is_there)


async def test_a_second_command_shares_the_engine_and_takes_over_when_the_first_ends(computer, local):
    settings, first = load_settings(computer.environ), computer.ready()
    await first.__aenter__()
    address = EngineAddress.read(settings)
    async with computer.ready():
        assert EngineAddress.read(settings) == address
        await first.__aexit__(None, None, None)
        assert await until(lambda: EngineAddress.read(settings)) != address
        assert await names(local) == [NAME]
