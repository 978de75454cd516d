"""Runs that build on each other, and tests that are cut off."""

import pytest

from tests.building import check, fenced
from tests.scripted_ollama import chunk, last_chunk, text_of

TYPED = 'Write this in last.py:\n\ndef last(numbers: list[int]):\n    """The last number."""'
TALLY = (
    "Write main.py, which counts its runs.\n\n$ python main.py\n$ python main.py\n2\n$ python main.py\n3\n"
)
KEEPS = """from pathlib import Path
file = Path("{place}").expanduser()
file.write_text(file.read_text() + "x" if file.exists() else "x")
print(len(file.read_text()))
"""


@pytest.mark.parametrize("place", ["runs.txt", "~/.runs"])
async def test_commands_in_one_terminal_share_their_files(team, place):
    team.says(code=[fenced("print(1)\n"), fenced(KEEPS.format(place=place))])
    build = await team.build(TALLY, phase="generate")
    assert (check(build, "examples")["found"], check(build, "examples")["passed"]) == (2, 2)
    assert "After runs with" in text_of(team.asked["code"][1])
    assert not (team.folder() / "runs.txt").exists()


@pytest.mark.parametrize("last", [1, 3])
async def test_examples_that_stand_apart_may_start_afresh_or_go_on(team, last):
    team.says(code=[fenced(KEEPS.format(place="runs.txt"))])
    request = "Write main.py." + "".join(f" `python main.py` prints `{n}`." for n in (1, 1, last))
    assert check(await team.build(request, phase="generate"), "examples")["passed"] == 3


async def test_the_whole_tests_of_a_cut_off_file_are_kept(team):
    tests = "\n\ndef test_a():\n    assert last([1, 2]) == 2\n\ndef test_b():\n    assert last([3]) == 3\n"
    cut_off = [chunk(f"{tests}\ndef test_c():\n    assert last([4,"), last_chunk("length")]
    team.says(code=["\n    return numbers[-1]"], tests=[cut_off])
    build = await team.build(TYPED)
    assert (build["status"], check(build, "team_tests")["found"], len(team.asked["tests"])) == (
        "verified",
        2,
        1,
    )
