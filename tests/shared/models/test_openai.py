"""The OpenAI-compatible client, against a scripted server that answers as vLLM does."""

import asyncio
import json
import re

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from hypothesis import given
from hypothesis import strategies as st

from shared.errors import ContextOverflow, Failed, InvalidInput, TimedOut, Unavailable
from shared.http import local_client
from shared.models.chat import Completion, Prompt, ToolCall, Turn
from shared.models.choice import RoleModel
from shared.models.ollama import Ollama
from shared.models.openai import OpenAICompatible, _calls
from shared.models.openai_shapes import CallPart
from shared.models.servers import server_for
from shared.personas import load_team
from shared.settings import Settings, load_settings
from shared.speaking.speaker import spelled_out
from tests.crew import free_ports

TOOL = {"type": "function", "function": {"name": "run"}}


def ask(*turns, **fields):
    turns = turns or [("user", "Hello")]
    return Prompt(turns=[Turn(role=role, content=text) for role, text in turns], max_tokens=50, **fields)


def delta(reason=None, logprobs=None, index=0, **fields):
    return {"choices": [{"index": index, "delta": fields, "logprobs": logprobs, "finish_reason": reason}]}


def said(*pieces, reason="stop", prompt_tokens=10):
    usage = {"choices": [], "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 5}}
    return [*(delta(content=piece) for piece in pieces), delta(reason), usage, b"data: [DONE]\n\n"]


def call(index, **function):
    return delta(tool_calls=[{"index": index, "function": function}])


class Scripted:
    """An answer is a `(status, body)` pair, or a list of events, raw bytes and pauses."""

    def __init__(self):
        self.model = {"id": "org/big", "owned_by": "vllm", "max_model_len": 2048}
        self.script, self.chats, self.keys = [], [], set()

    async def models(self, request):
        self.keys.add(request.headers.get("Authorization"))
        return web.json_response({"object": "list", "data": [self.model]})

    async def studio_models(self, request):
        loaded = {"id": self.model["id"], "config": {"context_length": 1024}}
        return web.json_response({"models": [{"key": "other"}, {"loaded_instances": [loaded]}]})

    async def chat(self, request):
        self.keys.add(request.headers.get("Authorization"))
        self.chats.append(await request.json())
        answer = self.script.pop(0) if self.script else said("Fine.")
        if isinstance(answer, tuple):
            return web.json_response(answer[1], status=answer[0])
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(request)
        for step in answer:
            if isinstance(step, float):
                await asyncio.sleep(step)
            else:
                await response.write(
                    step if isinstance(step, bytes) else f"data: {json.dumps(step)}\r\n\r\n".encode()
                )
        return response


@pytest.fixture
async def server():
    scripted, app = Scripted(), web.Application()
    app.add_routes([web.get("/v1/models", scripted.models), web.post("/v1/chat/completions", scripted.chat)])
    app.router.add_get("/api/v1/models", scripted.studio_models)
    async with TestServer(app) as running:
        scripted.url = str(running.make_url("/v1"))
        yield scripted


@pytest.fixture
async def http():
    async with local_client() as http:
        yield http


@pytest.fixture
def client(server, http):
    return OpenAICompatible(server.url, http, Settings(silence_timeout=1), "s3cret")


async def test_an_answer_streams_without_thinking_and_with_its_usage(server, client):
    server.script = [[b": ping\n\n", delta(reasoning="Hmm"), *said("One", " two", reason="length")]]
    heard = []
    completion = await client.chat("org/big", ask(), heard.append)
    assert heard == ["One", " two"]
    assert (completion.text, completion.cut_off) == ("One two", True)
    assert (completion.prompt_tokens, completion.reply_tokens) == (10, 5)
    assert server.keys == {"Bearer s3cret"}


async def test_a_reply_that_tgi_ends_at_a_stop_word_is_whole(server, client):
    server.script = [said("Fine.", "END", reason="stop_sequence")]
    completion = await client.chat("org/big", ask(stop=["END"]))
    assert (completion.text, completion.cut_off) == ("Fine.", False)


async def test_turns_of_one_role_are_merged_and_a_last_assistant_turn_is_continued(server, client):
    await client.chat("org/big", ask(("user", "a"), ("user", "b"), ("assistant", "c"), repeat_penalty=1.1))
    [chat] = server.chats
    assert chat["messages"] == [{"role": "user", "content": "a\n\nb"}, {"role": "assistant", "content": "c"}]
    assert (chat["continue_final_message"], chat["add_generation_prompt"]) == (True, False)
    assert chat["repetition_penalty"] == 1.1


async def test_tool_turns_answer_their_calls_in_order(server, client):
    prompt = ask()
    calls = [ToolCall(name="read", arguments={"path": "é"}), ToolCall(name="run")]
    prompt.turns += [Turn(role="assistant", content="", tool_calls=calls)]
    prompt.turns += [Turn(role="tool", content=text) for text in ("text", "passed", "stray")]
    await client.chat("org/big", prompt)
    _, asked, *answers = server.chats[0]["messages"]
    assert asked["tool_calls"][0] == {
        "id": "call00000",
        "type": "function",
        "function": {"name": "read", "arguments": '{"path": "é"}'},
    }
    assert answers == [
        {"role": "tool", "content": "text", "tool_call_id": "call00000", "name": "read"},
        {"role": "tool", "content": "passed", "tool_call_id": "call00001", "name": "run"},
        {"role": "user", "content": "stray"},
    ]


async def test_samples_come_from_one_call_whole_ones_first(server, client):
    pieces = [
        delta(content=text, index=index) for index, text in [(0, "a"), (2, "cEND!"), (1, "b"), (0, "a")]
    ]
    server.script = [[*pieces, delta("stop", index=2), delta("stop", index=1), *said(reason="length")]]
    completion = await client.chat("org/big", ask(samples=3, stop=["END"]))
    assert [one.text for one in (completion, *completion.others)] == ["b", "c", "aa"]
    assert (server.chats[0]["n"], completion.prompt_tokens, completion.reply_tokens) == (3, 10, 5)
    assert spelled_out(completion) == "b\n\nAnother sample:\nc\n\nAnother sample:\naa"


async def test_a_sample_that_runs_on_long_after_the_others_is_cancelled(server, client):
    rambling = [delta(content=f"{number} and more, ") for number in range(60)]
    server.script = [[delta(content="Done.", index=1), delta("stop", index=1), *rambling, 30.0]]
    completion = await client.chat("org/big", ask(samples=2))
    assert (completion.text, completion.others) == ("Done.", [])
    assert completion.reply_tokens > 30


async def test_no_more_samples_are_asked_for_than_can_differ_and_fit(server, client):
    await client.chat("org/big", ask(samples=99))
    await client.chat("org/big", ask(samples=4, temperature=0))
    await client.chat("org/big", ask(("user", "x" * 5800), samples=4))
    server.script = [(500, {"error": {"message": "Only one completion choice is allowed"}})]
    await client.chat("org/big", ask(samples=4))
    assert [chat.get("n") for chat in server.chats] == [8, None, 2, 4, None]


async def test_a_start_that_llama_server_sends_again_is_not_part_of_the_text(server, client):
    server.model["owned_by"] = "llamacpp"
    server.script = [said("```python\nx", " = 1")]
    assert (await client.chat("org/big", ask(("user", "a"), ("assistant", "```python")))).text == "\nx = 1"


def test_messages_do_not_grow_by_what_they_do_not_use():
    assert not {"samples", "tool_calls"} & set(re.findall(r"\w+", ask().model_dump_json()))
    assert "others" not in Completion(text="", model="m").model_dump()


async def test_a_schema_goes_without_tools_and_logprobs_come_back(server, client):
    yes = {"token": "Yes", "logprob": -0.1, "top_logprobs": [{"token": "No", "logprob": -2.0}]}
    server.script = [[delta(content="Yes", logprobs={"content": [yes]}), *said()]]
    completion = await client.chat(
        "org/big", ask(json_schema={"type": "object"}, tools=[TOOL], top_logprobs=2)
    )
    assert completion.first_token_logprobs == {"Yes": -0.1, "No": -2.0}
    assert server.chats[0]["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert "tools" not in server.chats[0]


async def test_tool_calls_are_put_together(server, client):
    parts = [call(0, name="run"), call(0, arguments='{"a"'), call(1, name="end"), call(0, arguments=": 1}")]
    server.script = [[*parts, *said(reason="tool_calls")]]
    completion = await client.chat("org/big", ask(tools=[TOOL]))
    assert completion.tool_calls == [ToolCall(name="run", arguments={"a": 1}), ToolCall(name="end")]


@given(st.dictionaries(st.text(), st.text() | st.integers()), st.integers(1, 9))
def test_a_tool_call_survives_any_split(arguments, size):
    text = json.dumps(arguments)
    functions = [{"name": "run"}, *({"arguments": text[at : at + size]} for at in range(0, len(text), size))]
    parts = [CallPart.model_validate({"function": function}) for function in functions]
    assert _calls("big", parts, cut_off=False) == [ToolCall(name="run", arguments=arguments)]


@pytest.mark.parametrize(
    ("status", "refusal"),
    [
        (400, '"auto" tool choice requires --enable-auto-tool-choice'),
        (500, "tools param requires --jinja flag"),
    ],
)
async def test_tools_are_no_longer_offered_to_a_server_that_refuses_them(server, client, status, refusal):
    server.script = [(status, {"error": {"message": refusal}})]
    for _ in range(2):
        assert (await client.chat("org/big", ask(tools=[TOOL]))).text == "Fine."
    assert ["tools" in chat for chat in server.chats] == [True, False, False]


@pytest.mark.parametrize(
    ("answer", "kind", "text"),
    [
        ([delta(content="Half"), b"data: [DONE]\n\n"], Failed, "before its reply was complete"),
        (said("Half", reason="abort"), Failed, "before its reply was complete"),
        ([delta(content="Half"), {"error": {"message": "engine died"}}], Failed, "engine died"),
        ([call(0, name="run", arguments='{"a'), *said(reason="length")], Failed, "tool call"),
        ([delta(content=f"again {number} " * 50) for number in range(100)], Failed, "token limit"),
        ([b"data: <html>\n\n"], Failed, "does not answer as an OpenAI-compatible"),
        ([delta(content="a"), *[b": ping\n\n", 0.1] * 100], TimedOut, "went silent"),
        (said("Wrong", prompt_tokens=2048), ContextOverflow, "2,048 tokens"),
        ((400, {"object": "error", "message": "maximum context length is 2048"}), ContextOverflow, "2,048"),
        ((400, {"message": "longer than the maximum model length of 2048"}), ContextOverflow, "2,048"),
        ([b'error: {"message": "Context size has been exceeded."}\n\n'], Unavailable, "ran at once"),
        (
            (400, {"message": "request (3000 tokens) exceeds the available context size"}),
            ContextOverflow,
            "2,048",
        ),
        ((401, {"error": "s3cret is wrong"}), Failed, r"\(the key\) is wrong.*HOMECREW_SERVER_KEY"),
        ((503, {"error": {"message": "Loading model"}}), Unavailable, "Loading model"),
    ],
)
async def test_a_bad_answer_is_an_error(server, client, answer, kind, text):
    server.script = [answer, answer]
    with pytest.raises(kind, match=text):
        await client.chat("org/big", ask())


async def test_a_reply_for_which_the_server_dropped_context_is_not_whole(server, client):
    server.script = [said("On and on", prompt_tokens=2047)]
    assert (await client.chat("org/big", ask())).cut_off


async def test_an_unknown_server_gets_only_standard_fields_and_no_prompt_that_may_overflow(server, client):
    server.model = {"id": "org/big"}
    await client.chat("org/big", ask(("user", "a"), ("assistant", "b"), repeat_penalty=1.1))
    with pytest.raises(ContextOverflow, match="4,096"):
        await client.chat("org/big", ask(("user", "word " * 3000)))
    [chat] = server.chats
    assert set(chat) == {"model", "messages", "max_tokens", "temperature", "stream", "stream_options"}


async def test_a_prompt_that_fits_is_answered_although_vllm_counts_the_replys_limit_too(server, client):
    server.script = [(400, {"error": {"message": "This model's maximum context length is 2048 tokens."}})]
    assert (await client.chat("org/big", ask())).text == "Fine."
    assert [chat.get("max_tokens") for chat in server.chats] == [50, None]


async def test_ray_serve_is_read_and_asked_as_the_vllm_that_it_runs(server, client):
    metadata = {"max_request_context_length": 8192}
    server.model = {"id": "org/big", "owned_by": "organization-owner", "metadata": metadata}
    await client.chat("org/big", ask(("user", "word " * 3000), ("assistant", "b")))
    assert (await client.facts("org/big")).context == 8192
    assert server.chats[0]["continue_final_message"]


async def test_lm_studio_is_sent_no_more_than_the_context_that_it_loaded_the_model_with(server, http):
    server.model = {"id": "org/big", "owned_by": "organization_owner"}
    client = OpenAICompatible(server.url, http, Settings(context=16384))
    await client.chat("org/big", ask(repeat_penalty=1))
    with pytest.raises(ContextOverflow, match="1,024"):
        await client.chat("org/big", ask(("user", "word " * 1000)))
    [chat] = server.chats
    assert chat["repeat_penalty"] == 1
    assert "chat_template_kwargs" not in chat


async def test_gpt_oss_is_asked_to_think_little_and_given_room_for_it(server, client):
    server.model["id"] = "openai/gpt-oss-20b"
    await client.chat("openai/gpt-oss-20b", ask())
    [chat] = server.chats
    assert (chat["reasoning_effort"], chat["chat_template_kwargs"]) == ("low", {"reasoning_effort": "low"})
    assert chat["max_tokens"] == 50 + 2048


async def test_a_role_follows_its_server_but_a_named_model_is_never_replaced(server, client):
    role = RoleModel(client, None, "llama3")
    assert (await role.facts()).context == 2048
    server.model["max_model_len"] = 8192
    assert await role.status() == ("org/big", None)
    assert (await role.facts()).context == 8192
    with pytest.raises(Failed, match="which serves org/big"):
        await RoleModel(client, "llama3").complete(ask())


async def test_each_persona_gets_its_own_server_and_only_that_server_gets_the_key(tmp_path, http):
    (tmp_path / "personas").mkdir()
    for agent in ("agent-phi3", "agent-qwen"):
        (tmp_path / f"personas/{agent}.toml").write_text('server = "127.0.0.1:3"')
    settings = load_settings(
        {
            "HOMECREW_SERVER": "http://127.0.0.1:1/v1/",
            "HOMECREW_SERVER_KEY": "team",
            "AGENT_LLAMA3_SERVER": "http://127.0.0.1:2/v1",
            "AGENT_QWEN_SERVER": "http://127.0.0.1:4/v1",
            "AGENT_QWEN_SERVER_KEY": "own",
        }
    )
    team = load_team(settings)
    assert {one.id: (one.server, one.server_key) for one in team.everyone} == {
        "manager": ("http://127.0.0.1:1/v1", "team"),
        "agent-mistral": ("http://127.0.0.1:1/v1", "team"),
        "agent-llama3": ("http://127.0.0.1:2/v1", None),
        "agent-phi3": ("http://127.0.0.1:3", None),
        "agent-qwen": ("http://127.0.0.1:4/v1", "own"),
    }
    assert isinstance(server_for(team.agents["agent-phi3"], http, settings), Ollama)
    assert isinstance(server_for(team.manager, http, settings), OpenAICompatible)


@pytest.mark.parametrize(
    ("setting", "value"), [("AGENT_QWEN_SERVER", "ftp://x"), ("HOMECREW_SERVER_KEY", "k")]
)
def test_a_wrong_server_setting_is_named(setting, value):
    with pytest.raises(InvalidInput, match=setting):
        load_team(load_settings({setting: value}))


async def test_set_up_and_doctor_leave_ollama_alone_when_no_role_uses_it(idle_crew, server):
    idle_crew.environ |= {
        "HOMECREW_SERVER": server.url,
        "HOMECREW_SERVER_KEY": "s3cret",
        "AGENT_QWEN_SERVER": f"http://127.0.0.1:{free_ports(1)[0]}/v1",
        # No Ollama can be started at an address with a path, so an attempt would fail the command.
        "OLLAMA_HOST": f"127.0.0.1:{free_ports(1)[0]}/none",
    }
    assert (await idle_crew.command("models", "setup")).code == 0
    findings = (await idle_crew.command("doctor", "--json", "--no-builds")).json["findings"]
    [failure] = [finding for finding in findings if not finding["ok"]]
    assert failure["check"] == "model of agent-qwen"
    assert "Cannot reach the model server" in failure["detail"]
    assert server.keys == {"Bearer s3cret"}
