from hypothesis import given
from hypothesis import strategies as st

from shared.models.thinking import Answer

WORDS = st.lists(st.sampled_from(["Yes", " ", "\n", "<", "<th", "think>", "é"])).map("".join)
THOUGHTS = st.sampled_from([("", False), (" <think>secret</think>\n", False), ("secret\n</think>\n\n", True)])


@given(THOUGHTS, WORDS, st.integers(1, 9))
def test_however_it_is_split_the_pieces_make_up_the_answer_and_hold_no_thought(thought, words, size):
    heard, written = [], thought[0] + words
    answer = Answer(heard.append, hold=thought[1])
    for start in range(0, len(written), size):
        answer.add(written[start : start + size])
    answer.release()
    assert "secret" not in answer.text
    assert "".join(heard) == (answer.text if answer.text.strip() else "")
