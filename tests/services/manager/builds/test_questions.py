import asyncio
import json
import os
import sys
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from client.questions import meant
from shared.builds import Question
from tests.building import RIGHT, calling, fenced, planned, repository
from tests.crew import RUDE, until
from tests.scripted_ollama import text_of

VAGUE = "Make a converter."
DOUBT = {"clear": False, "question": "What should it convert?", "choices": ["Lengths", "Money"]}
IN_DOUBT = json.dumps(json.loads(planned("main.py")) | DOUBT)
PROGRAM = fenced("print('ready')\n")


async def open_question(team, build_id):
    async def asked():
        return (await team.crew.get(f"/builds/{build_id}")).json().get("question")

    return await until(asked)


async def answer(team, build_id, question, text):
    return await team.crew.post(f"/builds/{build_id}/answer", {"question": question["id"], "answer": text})


async def test_a_build_waits_off_the_clock_outlasts_a_restart_and_goes_on_with_the_answer(team):
    team.says(plan=[IN_DOUBT, planned("main.py")], code=[fenced(RIGHT), PROGRAM])
    waiting = await team.start(VAGUE, interactive=True, rounds=1)
    question = await open_question(team, waiting)
    assert (question["kind"], question["choices"]) == ("clarification", DOUBT["choices"])
    assert (await team.build(project="other", phase="generate", rounds=1))["changed"] == ["twice.py"]

    await team.crew.restart("manager")
    assert (await answer(team, waiting, question, "Money")).status_code == 409
    await team.crew.post(f"/builds/{waiting}/resume", {"interactive": True})
    assert await open_question(team, waiting) == question
    assert (await answer(team, waiting, {"id": "an earlier one"}, "Money")).status_code == 409
    assert (await answer(team, waiting, question, RUDE)).json()["flagged"]
    assert (await answer(team, waiting, question, "Shoe sizes")).status_code == 200
    assert (await answer(team, waiting, question, "Money")).status_code == 409

    [settled] = (await team.result(waiting))["answered"]
    assert (settled["answer"], settled["assumed"], len(team.asked["plan"])) == ("Shoe sizes", False, 2)
    assert "What should it convert? Shoe sizes" in text_of(team.asked["code"][-1])


async def test_a_script_is_never_asked_and_is_told_what_was_assumed(team):
    team.says(plan=[IN_DOUBT], code=[PROGRAM])
    [settled] = (await team.build(VAGUE, rounds=1))["answered"]
    assert (settled["answer"], settled["assumed"], len(team.asked["plan"])) == ("Lengths", True, 1)
    assert "What should it convert? Lengths" in text_of(team.asked["code"][0])


async def test_a_package_needs_a_yes_and_silence_is_a_no(team, tmp_path):
    repo = repository(tmp_path / "shop", {"twice.py": RIGHT})
    team.says(code=[calling("install", package="left-pad-py"), "Then I cannot."])
    waiting = await team.start("Pad it.", None, repo=str(repo), rounds=1, interactive=True, maxWait=1)
    refused = await answer(team, waiting, await open_question(team, waiting), "perhaps")
    assert refused.json()["error"] == "Answer with one of: yes, no."
    build = await team.result(waiting)
    assert (build["packages"], build["answered"][0]["answer"]) == (["left-pad-py"], "no")


async def test_a_terminal_is_asked(team):
    team.says(plan=[IN_DOUBT, planned("main.py")], code=[PROGRAM])
    keyboard, terminal = os.openpty()
    take_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    command = (
        Path(sys.executable).with_name("homecrew"),
        "build",
        VAGUE,
        "--project",
        "app",
        "--rounds",
        "1",
    )
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", take_terminal, *command, stdin=terminal, env=os.environ | team.crew.environ
    )
    shown = bytearray()
    asyncio.get_running_loop().add_reader(keyboard, lambda: shown.extend(os.read(keyboard, 4096)))
    try:
        await until(lambda: b"or your own words [Lengths]" in shown)
        os.write(keyboard, b"2\n")
        await until(lambda: b"Your answer: Money" in shown)
    finally:
        process.terminate()
        await process.wait()
        asyncio.get_running_loop().remove_reader(keyboard)
        os.close(keyboard)
        os.close(terminal)


@given(st.lists(st.text("12yn", min_size=1), min_size=1, max_size=4, unique=True), st.booleans())
def test_a_choice_as_typed_is_that_choice_and_nothing_is_the_default(choices, free_text):
    question = Question(kind="any", text="Which?", choices=choices, free_text=free_text, default=choices[-1])
    assert [meant(question, typed) for typed in (*choices, "")] == [*choices, choices[-1]]
