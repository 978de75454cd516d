import pytest
import pytest_asyncio
from hypothesis import settings

from tests.building import Builder
from tests.crew import Crew, shared_crew
from tests.scripted_ollama import ScriptedOllama

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def away_from_the_users_data(tmp_path_factory):
    """For fixtures that outlast a test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("user-data")))
        patch.delenv("HOMECREW_HOME", raising=False)
        yield


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path, monkeypatch):
    """A developer's own `.env` must not reach a test, and no test may reach their own home."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "user-data"))


@pytest.fixture
async def ollama():
    async with ScriptedOllama().running() as server:
        yield server


@pytest.fixture
async def idle_crew(tmp_path, ollama):
    """A team that is not started yet."""
    (tmp_path / "home").mkdir()
    crew = Crew(tmp_path / "home", ollama)
    async with crew.http:
        yield crew
    await crew.stop()


@pytest.fixture
async def crew(idle_crew):
    return await idle_crew.start()


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def module_crew(tmp_path_factory):
    """One team for a whole module, whose tests are marked `on_module_crew`. Its model can call tools."""
    models = {"tiny:latest": {"capabilities": ["completion", "tools"]}}
    async with shared_crew(tmp_path_factory.mktemp("home"), models) as crew:
        await Builder(crew).needs("python")
        yield crew


@pytest.fixture
def module_team(module_crew):
    """That team, with a script of this test's own."""
    return Builder(module_crew)
