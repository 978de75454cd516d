import pytest

from shared.models.loops import LoopWatch
from tests.scripted_ollama import chunk

SENTENCE = "I will now check the code once more to be sure that it works. "
CHECK = "    assert parse(line, strict=True) == expected_result_of_parsing\n"
CELL = '      <td><input type="text" maxlength="1" class="cell" inputmode="numeric"></td>\n'


def stopped_at(text, request="Write it."):
    watch = LoopWatch(request)
    for start in range(0, len(text), 4):
        watch.add(text[start : start + 4])
        if watch.surplus:
            return start
    return None


@pytest.mark.parametrize(
    ("unit", "within"), [(SENTENCE, 750), (CHECK, 750), (SENTENCE + CHECK + "\n", 800), ("ha", 4200)]
)
def test_a_loop_is_stopped_soon(unit, within):
    assert stopped_at("Here it is.\n" + unit * 5000) < within


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"| {row} | the same long description of this row | yes | no |\n" for row in range(300)),
        "".join(f"def test_{number}():\n{CHECK}\n\n" for number in range(100)),
        "    [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0],\n" * 100,
        CELL * 81,
        "pen.forward(100)\npen.right(10)\n" * 72,
        "=" * 400,
    ],
    ids=["table", "tests", "grid", "sudoku", "drawing", "rule"],
)
def test_a_long_table_and_repetitive_code_are_left_alone(text):
    assert stopped_at(text) is None


@pytest.mark.parametrize("request_", [f"Write this 30 times: {SENTENCE}", f"Copy this:\n{SENTENCE * 30}"])
def test_repetition_that_was_asked_for_is_left_alone(request_):
    assert stopped_at(SENTENCE * 30, request_) is None


async def test_the_server_is_stopped_and_the_reply_says_why(crew, ollama):
    ollama.say([*[chunk(SENTENCE)] * 20, 60])
    reply = (await crew.send()).json()["agentResponse"]
    assert reply["content"].count("once more") == 1
    assert reply["content"].endswith("[This reply was stopped because it only repeated itself.]")
    assert reply["metadata"]["truncated"]
    await ollama.abandoned.wait()
