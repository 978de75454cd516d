import pytest

from tests.building import Builder


@pytest.fixture
async def team(crew):
    return await Builder(crew).needs("python")
