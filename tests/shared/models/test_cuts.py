from pathlib import Path

import pytest

from shared.models import ollama as a_module
from shared.models.chat import Prompt, Turn
from shared.models.cuts import was_cut
from tests.scripted_ollama import chunk, last_chunk

# Eleven tokens a sentence.
PROSE = "The importer reads each row and stores it in order. "
CODE = Path(a_module.__file__).read_text()[:8000]


def asking(text):
    return Prompt(turns=[Turn(role="user", content=text)], max_tokens=10)


@pytest.mark.parametrize(
    ("text", "counted", "context", "cut"),
    [
        (PROSE * 400, 2048, 4096, True),
        (PROSE * 200, 1024, 4096, True),
        (CODE, 1024, 2048, True),
        (PROSE * 200, 2200, 4096, False),
        (CODE, 1800, 2048, False),
        ("=" * 9000 + PROSE * 20, 400, 2048, False),
        ("团队在本地机器上编写软件。" * 200, 1400, 2048, False),
        (PROSE * 200, 0, 4096, False),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_count_that_no_tokenizer_could_give_shows_a_cut(text, counted, context, cut):
    assert was_cut(asking(text), counted, context) == cut


async def test_an_answer_to_a_prompt_that_the_server_cut_is_not_given(crew, ollama):
    ollama.say([chunk("I saw no instructions."), last_chunk(prompt_eval_count=1024)])
    answer = await crew.send(PROSE * 200)
    assert answer.status_code == 413
    assert "the server read only 1,024 tokens" in answer.json()["error"]
