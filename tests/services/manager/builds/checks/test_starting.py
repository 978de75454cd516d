"""Faults that a build finds with no example, and runs that build on each other."""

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


async def test_a_function_that_crashes_on_every_input_fails(team):
    team.says(code=["\n    return numbers[len(numbers)]"])
    build = await team.build(TYPED, rounds=2)
    assert (build["status"], build["summary"]) == ("failed", "It crashes on every input that was tried.")
    assert "gives IndexError" in text_of(team.asked["code"][1])


@pytest.mark.parametrize("body", ["raise IndexError('not sorted')", "return numbers[8]", "return int('x')"])
async def test_a_function_that_refuses_made_up_input_has_not_crashed(team, body):
    team.says(code=[f"\n    {body}"])
    assert (await team.build(TYPED, rounds=1))["status"] == "unverified"


async def test_an_undefined_name_is_repaired_though_no_run_reaches_it(team):
    menu = "if input() == 'help':\n    print({})\n"
    team.says(code=[fenced(menu.format("USAGE")), fenced(menu.format("'Type help'"))])
    build = await team.build("Write main.py, a menu.", phase="generate")
    assert check(build, "start")["ok"]
    assert "main.py, line 2: USAGE is not defined." in text_of(team.asked["code"][1])


async def test_a_name_that_the_user_left_undefined_is_not_held_against_a_change(team):
    team.folder().mkdir(parents=True)
    (team.folder() / "main.py").write_text("def greet():\n    return _('Hi')\n")
    team.says(code=[fenced("def greet(who: 'Person'):\n    return _('Hello')\n")])
    assert check(await team.build("Say Hello.", phase="generate"), "start")["ok"]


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
