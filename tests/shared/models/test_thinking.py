import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.models.thinking import Answer

WORDS = st.lists(st.sampled_from(["Yes", " ", "\n", "<", "<th", "think>", "é"])).map("".join)
ANALYSIS, FINAL = "<|channel|>analysis<|message|>secret", "<|channel|>final<|message|>"
OPENED = [
    " <think>secret</think>\n",
    "[THINK]secret[/THINK]",
    "<|channel>thought\nsecret<channel|>",
    f"{ANALYSIS}{FINAL}",
    f"{ANALYSIS}<|end|><|start|>assistant{FINAL}",
]
THOUGHTS = st.sampled_from([("", False), ("secret\n</think>\n\n", True), *((one, False) for one in OPENED)])


def answer_to(written, size, hold=False):
    heard = []
    answer = Answer(heard.append, hold=hold)
    for start in range(0, len(written), size):
        answer.add(written[start : start + size])
    answer.release()
    assert "".join(heard) == (answer.text if answer.text.strip() else "")
    return answer.text


@given(THOUGHTS, WORDS, st.integers(1, 9))
def test_however_it_is_split_the_pieces_make_up_the_answer_and_hold_no_thought(thought, words, size):
    assert "secret" not in answer_to(thought[0] + words, size, thought[1])


@pytest.mark.parametrize(
    ("written", "text"),
    [
        *((f"{thought}Hi", "Hi") for thought in OPENED),
        (f"<|start|>assistant{ANALYSIS}<|end|><|start|>assistant{FINAL}Hi<|return|>", "Hi"),
        ("<|channel|>final <|constrain|>json<|message|>{}<|end|>", "{}"),
        (ANALYSIS, ""),
        (f"gpt-oss writes {FINAL} before it answers.", f"gpt-oss writes {FINAL} before it answers."),
        ("[1, 2]", "[1, 2]"),
    ],
)
@pytest.mark.parametrize("size", [1, 5, 1000])
def test_only_what_is_meant_for_the_reader_is_the_answer(written, text, size):
    assert answer_to(written, size) == text
