"""The models that people run on Ollama, each scripted after its template and Ollama's source."""

import asyncio

import pytest
from aiohttp import web

from shared.http import local_client
from shared.models.chat import Prompt, ToolCall, Turn
from shared.models.ollama import Ollama
from shared.settings import Settings
from tests.crew import until
from tests.scripted_ollama import ScriptedOllama, chunk, last_chunk

QUESTION, START = Turn(role="user", content="Write it."), Turn(role="assistant", content="```python")
THINKS = ["completion", "thinking"]


class Family(ScriptedOllama):
    """`opens` ends a prompt that awaits a reply, and `closes` follows a last turn by the assistant."""

    shown, opens, closes = None, "assistant\n", ""

    async def _show(self, request):
        return web.json_response({"template": "{{ .Messages }}", **(self.shown or {})})

    async def _chat(self, request):
        body = await request.json()
        if not body.get("_debug_render_only"):
            return await super()._chat(request)
        last = body["messages"][-1]
        if last["role"] == "assistant" and self.closes is None:
            return web.json_response({"error": "Unable to apply the template"}, status=500)
        text = last["content"] + (self.closes if last["role"] == "assistant" else self.opens)
        return web.json_response({"_debug_info": {"rendered_template": text}})


@pytest.fixture
async def family():
    async with Family().running() as server, local_client() as http:
        client = Ollama(server.url, http, Settings())

        async def ask(*turns, on_text=None, **fields):
            return await client.chat("tiny", Prompt(turns=list(turns), max_tokens=40, **fields), on_text)

        server.ask = ask
        yield server


def thought(text, **fields):
    return {"message": {"content": "", "thinking": text}, **fields}


async def test_phi3_continues_a_start_and_keeps_its_own_stop_words(family):
    family.shown = {"parameters": 'stop        "<|end|>"\nnum_keep    24\nstop        "\\n\\"User\\":"'}
    await family.ask(QUESTION, START, stop=["END"])
    await family.ask(QUESTION)
    assert family.chats[0]["messages"][-1] == START.model_dump()
    assert [chat["options"].get("stop") for chat in family.chats] == [["END", "<|end|>", '\n"User":'], None]


async def test_mistral_is_given_no_start_since_its_template_would_close_it(family):
    family.closes = "</s>"
    family.say(" Here:\n```\nx = 1\n```")
    assert (await family.ask(QUESTION, START, stop=["\n```\n"])).text == "Here:\n```\nx = 1\n```"
    assert family.chats[0]["messages"] == [QUESTION.model_dump()]


async def test_neighbours_of_one_role_are_joined_since_newer_servers_do_not(family):
    await family.ask(QUESTION, QUESTION)
    assert family.chats[0]["messages"] == [{"role": "user", "content": "Write it.\n\nWrite it."}]


CALLED = Turn(role="assistant", content="", tool_calls=[ToolCall(name="run", arguments={"a": 1})])


async def test_a_model_with_tools_sees_its_calls_and_their_answers(family):
    family.shown = {"capabilities": ["completion", "tools"]}
    completion = await family.ask(QUESTION, CALLED, Turn(role="tool", content="ok"), samples=4)
    _, asked, answer = family.chats[0]["messages"]
    assert asked["tool_calls"] == [{"id": "call00000", "function": {"name": "run", "arguments": {"a": 1}}}]
    assert answer == {"role": "tool", "content": "ok", "tool_call_id": "call00000", "tool_name": "run"}
    assert completion.others == []


async def test_a_model_without_tools_sees_them_as_text(family):
    await family.ask(QUESTION, CALLED, Turn(role="tool", content="ok"), QUESTION)
    assert family.chats[0]["messages"][1:] == [
        {"role": "assistant", "content": '{"name":"run","arguments":{"a":1}}'},
        {"role": "user", "content": "ok\n\nWrite it."},
    ]


async def test_a_template_that_refuses_a_start_is_given_none(family):
    family.closes = None
    assert (await family.ask(QUESTION, START)).text == "That sounds fine."
    assert family.chats[0]["messages"] == [QUESTION.model_dump()]


async def test_a_qwen3_that_can_stop_thinking_is_told_to_and_is_streamed_at_once(family):
    family.shown, family.opens, heard = {"capabilities": THINKS}, "<think>\n\n</think>\n\n", []
    family.say("abcd")
    await family.ask(QUESTION, on_text=heard.append)
    assert heard == ["ab", "cd"]
    assert (family.chats[0]["think"], family.chats[0]["options"]["num_predict"]) == (False, 40)


async def test_a_qwen3_that_cannot_stop_has_its_thinking_kept_apart_from_the_first_reply_on(family):
    family.shown, family.opens = {"capabilities": THINKS}, "<think>\n"
    family.say([thought("Hmm"), chunk("Yes."), last_chunk()])
    assert (await family.ask(QUESTION)).text == "Yes."
    assert (family.chats[0]["think"], family.chats[0]["options"]["num_predict"]) == (True, 40 + 2048)


async def test_thinking_that_is_cut_off_is_no_answer_even_where_ollama_does_not_keep_it_apart(family):
    family.opens = "<think>\n"
    family.say([chunk("Okay, the user wants"), last_chunk("length")], "Hmm.\n</think>\nYes.")
    assert (await family.ask(QUESTION)).text == "Yes."


async def test_gpt_oss_thinks_little_and_neither_stop_words_nor_scores_apply_to_its_thinking(family):
    family.shown = {"capabilities": THINKS, "model_info": {"general.architecture": "gptoss"}}
    first, second = ([{"token": token, "logprob": -0.5}] for token in ("We", "safe"))
    family.say([thought("We END", logprobs=first), chunk("safe END more", logprobs=second), last_chunk()])
    completion = await family.ask(QUESTION, stop=[" END"], top_logprobs=2)
    assert (completion.text, completion.first_token_logprobs) == ("safe", {"safe": -0.5})
    assert family.chats[0]["think"] == "low"
    assert "stop" not in family.chats[0]["options"]


async def test_only_a_model_that_was_seen_to_think_gets_room_for_it(family):
    family.say("<think>\n\n</think>\n\nYes.", "<think>Hmm</think>Yes.")
    for _ in range(3):
        await family.ask(QUESTION)
    assert [chat["options"]["num_predict"] for chat in family.chats] == [40, 40, 40 + 2048]


async def test_a_slow_look_at_the_model_does_not_undo_what_its_template_showed():
    class Slow(Family):
        shown, opens, looks = {"capabilities": ["completion", "thinking"]}, "<think>\n", 0

        async def _show(self, request):
            self.looks += 1
            if self.looks == 1:
                await trying.wait()
            return await super()._show(request)

        async def _chat(self, request):
            trying.set()
            await looking
            return await super()._chat(request)

    trying = asyncio.Event()
    async with Slow().running() as server, local_client() as http:
        client = Ollama(server.url, http, Settings())
        looking = asyncio.create_task(client.facts("tiny"))
        await until(lambda: server.looks)
        await client.chat("tiny", Prompt(turns=[Turn(role="user", content="Hello")], max_tokens=40))
    assert [chat["think"] for chat in server.chats] == [True]
