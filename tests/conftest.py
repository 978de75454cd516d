import pytest
from hypothesis import settings

from tests.crew import Crew
from tests.scripted_ollama import ScriptedOllama

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def away_from_the_checkout(tmp_path, monkeypatch):
    """A developer's own `.env` must not reach a test."""
    monkeypatch.chdir(tmp_path)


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
