"""A build can use code that holds rude text."""

from tests.building import RIGHT, fenced
from tests.crew import RUDE


async def test_a_program_that_holds_rude_text_is_built_without_a_strike(team):
    code = f'BANNED = ["{RUDE}"]\n\n\n{RIGHT}'
    team.says(code=[fenced(code)])
    assert (await team.build())["status"] == "verified"
    assert (team.folder() / "twice.py").read_text() == code
    assert await team.crew.warnings("agent-llama3") == 0
