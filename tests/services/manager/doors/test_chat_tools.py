"""A coding client's own tools, through OpenAI's client."""

import asyncio
import json

import pytest
import pytest_asyncio
from hypothesis import given
from hypothesis import strategies as st
from openai import AsyncOpenAI, BadRequestError, DefaultAsyncHttpxClient, InternalServerError

from services.manager.doors.chat.prompt import fitted
from services.manager.doors.chat.tools import before_calls
from shared.models.chat import Turn
from shared.moderation.secrets import MASK
from shared.speaking.script import size_of
from tests.building import calling
from tests.crew import RUDE, on_module_crew, shared_crew
from tests.scripted_ollama import chunk, last_chunk, natively, text_of

NATIVE, PLAIN = "agent-llama3", "agent-qwen"
PARAMETERS = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}
READ = {
    "type": "function",
    "function": {"name": "read", "description": "Read a file.", "parameters": PARAMETERS},
}
TOOLS = [READ, {"type": "function", "function": {"name": "ls"}}]
KEY = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def crew(tmp_path_factory):
    models = {"able:latest": {"capabilities": ["completion", "tools"]}, "tiny:latest": {}}
    async with shared_crew(
        tmp_path_factory.mktemp("home"), models, LLAMA3_MODEL="able", QWEN_MODEL="tiny"
    ) as crew:
        yield crew


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def chat(crew):
    http = DefaultAsyncHttpxClient(trust_env=False)
    async with AsyncOpenAI(
        base_url=f"{crew.url()}/v1", api_key="unused", max_retries=0, http_client=http
    ) as client:
        yield client.chat.completions


def asked(text):
    return [{"role": "user", "content": text}]


def calls_of(choice):
    return [(call.function.name, json.loads(call.function.arguments)) for call in choice.message.tool_calls]


async def streamed(chat, gate, **fields):
    async with chat.stream(tools=TOOLS, **fields) as stream:
        async for _ in stream:
            gate.set()
        return (await stream.get_final_completion()).choices[0]


@on_module_crew
async def test_calls_go_to_the_caller_and_their_results_to_the_model_in_one_thread(crew, chat):
    calls = [("read", {"path": f"{name}.py"}) for name in "abcde"]
    crew.ollama.say(natively(*calls), "All five are fine.")
    messages = [{"role": "system", "content": "Be terse."}, *asked("Check my files.")]
    first = await chat.create(model=NATIVE, messages=messages, tools=TOOLS)
    [choice] = first.choices
    assert (choice.finish_reason, calls_of(choice), crew.ollama.chats[-1]["tools"][0]) == (
        "tool_calls",
        calls,
        READ,
    )

    outputs = [f"# {RUDE}", f"token = '{KEY}'", "", "    indented\n", "last"]
    results = [
        {"role": "tool", "tool_call_id": call.id, "content": output}
        for call, output in zip(choice.message.tool_calls, outputs, strict=True)
    ]
    second = await chat.create(
        model=NATIVE, messages=[*messages, choice.message, *results[::-1]], tools=TOOLS
    )
    assert (second.choices[0].message.content, second.thread_id) == ("All five are fine.", first.thread_id)
    system, _, calling_turn, *seen = crew.ollama.chats[-1]["messages"]
    assert (system["content"].endswith("Be terse."), len(calling_turn["tool_calls"])) == (True, 5)
    assert [turn["content"] for turn in seen if "token" not in turn["content"]] == [outputs[0], *outputs[2:]]
    thread = await crew.get(f"/threads/{first.thread_id}")
    assert KEY not in str(seen) + thread.text
    senders = [message["from"] for message in thread.json()["messages"]]
    assert senders == ["user.system", "user.system", "user", NATIVE, *["user.tool"] * 5, NATIVE]


@on_module_crew
@pytest.mark.parametrize("model", [NATIVE, PLAIN])
async def test_a_stream_brings_the_words_early_and_the_call_as_a_call(crew, chat, model):
    gate = asyncio.Event()
    in_text = [chunk(f"```json\n{calling('read', path='a.py')}\n```\n"), 0.05, last_chunk()]
    crew.ollama.say(
        [
            chunk("Let me look.\n"),
            gate,
            *(in_text if model == PLAIN else natively(("read", {"path": "a.py"}))),
        ]
    )
    choice = await streamed(chat, gate, model=model, messages=asked(f"Look at a.py, {model}."))
    assert (choice.message.content, calls_of(choice)) == ("Let me look.", [("read", {"path": "a.py"})])
    assert ("Read a file." in text_of(crew.ollama.chats[-1])) == (model == PLAIN)


@on_module_crew
async def test_no_call_writes_a_mask_over_a_secret(crew, chat):
    crew.ollama.say(natively(("read", {"path": f"token = '{MASK}'"})))
    with pytest.raises(InternalServerError, match="its mask"):
        await chat.create(model=NATIVE, messages=asked("Write the file again."), tools=TOOLS)


@on_module_crew
async def test_code_that_is_no_call_arrives_whole(crew, chat):
    gate, text = asyncio.Event(), 'Like this:\n```json\n{"name": "shop", "version": 1}\n```\nDone.'
    crew.ollama.say([chunk(text[:11]), gate, chunk(text[11:]), last_chunk()])
    choice = await streamed(chat, gate, model=PLAIN, messages=asked("Show a manifest."))
    assert (choice.message.content, choice.finish_reason) == (text, "stop")


@on_module_crew
async def test_the_caller_can_demand_limit_and_forbid_calls(crew, chat):
    def ask(**fields):
        return chat.create(model=NATIVE, messages=asked("What is here?"), tools=TOOLS, **fields)

    crew.ollama.say(calling("ls"), natively(("ls", {}), ("read", {"path": "a.py"})), calling("ls"), "No.")
    [choice] = (await ask(tool_choice={"type": "function", "function": {"name": "ls"}})).choices
    [allowed] = crew.ollama.chats[-1]["format"]["anyOf"]
    assert (calls_of(choice), allowed["properties"]["name"]) == ([("ls", {})], {"enum": ["ls"]})
    assert calls_of((await ask(parallel_tool_calls=False)).choices[0]) == [("ls", {})]
    assert (await ask(tool_choice="none")).choices[0].message.tool_calls is None
    assert "tools" not in crew.ollama.chats[-1]
    with pytest.raises(InternalServerError, match="made no call"):
        await ask(tool_choice="required")


@on_module_crew
async def test_descriptions_and_calls_are_moderated(crew, chat):
    rude = {"type": "function", "function": {"name": "shout", "description": RUDE}}
    with pytest.raises(BadRequestError, match="In `tools`: Moderation refused"):
        await chat.create(model=NATIVE, messages=asked("Hello"), tools=[rude])
    crew.ollama.say(natively(("read", {"path": "a.py", "comment": RUDE})))
    [choice] = (await chat.create(model=NATIVE, messages=asked("Comment on it."), tools=TOOLS)).choices
    assert (choice.finish_reason, choice.message.tool_calls) == ("content_filter", None)
    assert await crew.warnings(NATIVE) == 1


@on_module_crew
async def test_what_cannot_be_called_is_refused_by_name(chat):
    broken = {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "ls", "arguments": "{"}}]}
    for fields, cause in [
        ({"model": "team", "tool_choice": "required"}, "Only one agent"),
        ({"tool_choice": {"type": "function", "function": {"name": "write"}}}, "fits no function"),
        ({"messages": [broken, *asked("Go on.")]}, "not a JSON object"),
    ]:
        with pytest.raises(BadRequestError, match=cause):
            await chat.create(**{"model": NATIVE, "messages": asked("Hello"), "tools": TOOLS} | fields)


@given(st.lists(st.sampled_from(["a", " ", "\n", "{", '"', "`", "[", "<function="])).map("".join), st.data())
def test_streamed_words_are_never_taken_back(text, data):
    line_ends = [0, *(place + 1 for place, character in enumerate(text) if character == "\n")]
    heard = text[: data.draw(st.sampled_from(line_ends))]
    assert before_calls(text).startswith(before_calls(heard).rstrip())


@given(st.lists(st.sampled_from(["user", "assistant", "tool"])), st.integers(0, 200))
def test_a_shortened_chat_keeps_its_task_its_end_and_each_result_with_its_call(roles, tokens):
    turns = [Turn(role=role, content=f"turn {number}") for number, role in enumerate(["user", *roles])]
    kept = fitted(turns, tokens)
    assert (kept[0].role, kept[-1]) == ("user", turns[-1])
    assert [turn for turn in turns if turn.role == "user"][-1] in kept
    assert all(turns[turns.index(turn) - 1] in kept for turn in kept if turn.role == "tool")
    assert kept == turns or size_of(turns) > tokens
