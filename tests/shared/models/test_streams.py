"""Both clients, on streams that are cut into packets anywhere or are not what they should be."""

import json

import httpx
from hypothesis import given, settings
from hypothesis import strategies as st

from shared.errors import HomecrewError
from shared.models.chat import Completion, Prompt, Turn
from shared.models.ollama import Ollama
from shared.models.openai import OpenAICompatible
from shared.settings import Settings
from tests.scripted_ollama import chunk, last_chunk

HELLO = Prompt(turns=[Turn(role="user", content="Hello")], max_tokens=50)
KINDS = st.sampled_from([Ollama, OpenAICompatible])
KEYS = (
    "message content done error choices delta finish_reason tool_calls function name arguments usage logprobs"
)
ODD = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "stop", "{", "{}", "[]"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=3)
    ),
    max_leaves=6,
)


def lines_for(kind, pieces):
    if kind is Ollama:
        return [*map(chunk, pieces), last_chunk()]
    choices = [*({"delta": {"content": piece}} for piece in pieces), {"finish_reason": "stop"}]
    return [{"choices": [choice]} for choice in choices]


async def chat(kind, lines, packet=10_000, on_text=None):
    form = "{}\n" if kind is Ollama else "data: {}\r\n\r\n"
    sent = "".join(form.format(json.dumps(line, ensure_ascii=False)) for line in lines).encode()

    async def packets():
        for start in range(0, len(sent), packet):
            yield sent[start : start + packet]

    def answer(request):
        if "chat" in request.url.path:
            return httpx.Response(200, content=packets())
        return httpx.Response(200, json={"models": [], "data": [{"id": "m"}]})

    async with httpx.AsyncClient(transport=httpx.MockTransport(answer)) as http:
        return await kind("http://127.0.0.1", http, Settings()).chat("m", HELLO, on_text)


@settings(max_examples=50)
@given(KINDS, st.lists(st.text(max_size=8), max_size=4), st.integers(1, 40))
async def test_any_text_arrives_whole_however_the_packets_fall(kind, pieces, packet):
    heard, pieces = [], ["A", *pieces]
    completion = await chat(kind, lines_for(kind, pieces), packet, heard.append)
    assert completion.text == "".join(heard) == "".join(pieces)


@given(KINDS, ODD, st.integers(0, 2))
async def test_an_odd_line_gives_a_reply_that_can_be_stored_or_a_clear_error(kind, odd, at):
    lines = lines_for(kind, ["A"])
    try:
        completion = await chat(kind, [*lines[:at], odd, *lines[at:]])
    except HomecrewError as error:
        completion = Completion(text=str(error), model="m")
    assert Completion.model_validate_json(completion.model_dump_json()).text.strip()
