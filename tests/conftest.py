import pytest
from hypothesis import settings

from tests.crew import Crew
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
