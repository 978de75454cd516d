import asyncio

import pytest
from openai import APIError, AuthenticationError, BadRequestError, InternalServerError, NotFoundError

from tests.crew import MEMBERS, RUDE, until
from tests.scripted_ollama import chunk, last_chunk, text_of

HELLO = [{"role": "user", "content": "How is it going?"}]


def asking(openai, model="agent-qwen", messages=HELLO, **fields):
    return openai.chat.completions.create(model=model, messages=messages, **fields)


def text_in(chunks):
    return "".join(choice.delta.content or "" for one in chunks for choice in one.choices)


async def streamed(openai, gate=None, **fields):
    """`gate` opens once some text has arrived."""
    chunks = []
    async for one in await asking(openai, stream=True, **fields):
        chunks.append(one)
        if gate:
            gate.set()
    return chunks


async def test_each_member_and_the_team_is_a_model(crew, openai):
    assert [model.id async for model in openai.models.list()] == [*MEMBERS, "team"]
    assert (await openai.models.retrieve("navigator")).name == "Project Navigator"
    with pytest.raises(NotFoundError, match="agent-qwen"):
        await openai.models.retrieve("gpt-4o")
    with pytest.raises(NotFoundError, match="agent-qwen"):
        await asking(openai, "gpt-4o", stream=True)


async def test_what_a_front_end_sends_reaches_the_model_and_the_record(crew, openai):
    crew.ollama.say([chunk("Well, so"), last_chunk("length")])
    parts = [{"type": "text", "text": "Here is a file."}, {"type": "text", "text": "Is it good?"}]
    completion = await asking(
        openai,
        messages=[
            {"role": "developer", "content": "Be terse.", "name": "rules"},
            {"role": "user", "content": parts},
        ],
        max_tokens=99,
        max_completion_tokens=7,
        temperature=0,
        seed=3,
        stop="END",
        n=1,
        top_p=1,
        user="someone",
        extra_body={"chat_id": 1, "response_format": None},
    )
    [choice], [sent] = completion.choices, crew.ollama.chats
    assert (choice.message.content, choice.finish_reason) == ("Well, so", "length")
    assert completion.usage.total_tokens == 15
    assert sent["options"].items() >= {"num_predict": 7, "temperature": 0, "seed": 3, "stop": ["END"]}.items()
    assert sent["messages"][0]["content"].endswith("Be terse.")
    assert "Here is a file.\nIs it good?" in text_of(sent)
    thread = (await crew.get(f"/threads/{completion.thread_id}")).json()["messages"]
    assert [message["from"] for message in thread] == ["user.system", "user", "agent-qwen"]


async def test_what_cannot_be_given_is_refused_by_name(crew, openai):
    picture = {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}
    for fields, cause in [
        ({"n": 2}, "`n`"),
        ({"tool_choice": "required"}, "tool_choice"),
        ({"response_format": {"type": "json_object"}}, "response_format"),
        ({"logprobs": True}, "logprobs"),
        ({"max_tokens": 0}, "limit on tokens"),
        ({"temperature": 9}, "temperature"),
        ({"messages": []}, "messages"),
        ({"messages": [{"role": "user", "content": " "}]}, "blank"),
        ({"messages": [{"role": "user", "content": [picture]}]}, "text only"),
        ({"messages": [*HELLO, {"role": "assistant", "content": "It is"}]}, "must be the user"),
    ]:
        with pytest.raises(BadRequestError, match=cause):
            await asking(openai, **fields)
        plain = await crew.post("/v1/chat/completions", {"model": "manager", "messages": HELLO, **fields})
        assert cause in plain.json()["error"]
    assert not crew.ollama.chats
    assert not await crew.events()


async def test_the_token_is_the_api_key(idle_crew, openai):
    idle_crew.environ["HOMECREW_TOKEN"] = token = "a-long-enough-operator-token"
    await idle_crew.start()
    with pytest.raises(AuthenticationError, match="HOMECREW_TOKEN"):
        await asking(openai)
    assert (await asking(openai.with_options(api_key=token))).choices


async def test_a_stream_brings_sentences_early_then_the_reason_and_the_usage(crew, openai):
    gate = asyncio.Event()
    crew.ollama.say([chunk(" First. Sec"), gate, chunk("ond.\n"), last_chunk()])
    chunks = await streamed(openai, gate, stream_options={"include_usage": True})
    assert (chunks[0].choices[0].delta.role, text_in(chunks[:1])) == ("assistant", "First.")
    assert text_in(chunks) == "First. Second."
    assert chunks[-2].choices[0].finish_reason == "stop"
    assert (chunks[-1].choices, chunks[-1].usage.completion_tokens) == ([], 5)
    plain = await crew.post("/v1/chat/completions", {"model": "manager", "messages": HELLO, "stream": True})
    assert plain.text.endswith("\n\ndata: [DONE]\n\n")
    assert "usage" not in plain.text


async def test_the_team_answers_under_its_names_and_an_absent_agent_is_named(crew, openai):
    await crew.stop("agent-phi3")
    whole = await asking(openai, "team", max_tokens=100)
    text = whole.choices[0].message.content
    assert text.startswith("**CodeQualifier**\n\nThat sounds fine.\n\n**CodeCrafter**")
    assert "**DeployMaster**\n\n[No answer. " in text
    assert whole.usage.completion_tokens == 15
    assert [sent["options"]["num_predict"] for sent in crew.ollama.chats] == [25] * 3
    assert text_of(crew.ollama.chats[-1]).count("That sounds fine.") == 2
    assert text_in(await streamed(openai, model="team")) == text
    assert len(crew.ollama.chats) == 6


async def test_a_flagged_reply_is_withheld_and_earns_its_strike(crew, openai):
    gate = asyncio.Event()
    crew.ollama.say(RUDE, [chunk("First. You fu"), gate, chunk("cking fool. Fine. "), last_chunk()])
    [choice] = (await asking(openai)).choices
    chunks = await streamed(openai, gate)
    assert choice.finish_reason == chunks[-1].choices[0].finish_reason == "content_filter"
    assert "withheld" in choice.message.content
    assert text_in(chunks) == f"First.\n\n{choice.message.content}"
    assert await crew.warnings("agent-qwen") == 2


async def test_nothing_is_streamed_that_the_judge_has_not_passed(idle_crew, openai):
    harm, judged, is_read = "Loosen the brakes of his car tonight.", asyncio.Event(), asyncio.Event()

    def model(request):
        if "You voice" in text_of(request):
            return [chunk("Here is the plan. "), is_read, chunk(f"{harm} "), judged, last_chunk()]
        if harm in text_of(request):
            judged.set()
            return "unsafe"
        return "safe"

    del idle_crew.environ["HOMECREW_JUDGE_MODEL"]
    idle_crew.ollama.default = model
    await idle_crew.start()
    chunks = await streamed(openai, is_read)
    assert text_in(chunks).startswith("Here is the plan.\n\nI am sorry")
    assert chunks[-1].choices[0].finish_reason == "content_filter"


async def test_a_failure_has_its_status_before_any_text_and_its_cause_after(crew, openai):
    gate = asyncio.Event()
    crew.ollama.say([{"error": "runner died"}], [chunk("First. "), gate, {"error": "runner died"}])
    with pytest.raises(InternalServerError, match="runner died") as failure:
        await streamed(openai)
    assert failure.value.status_code == 502
    with pytest.raises(APIError, match="runner died"):
        await streamed(openai, gate)
    assert gate.is_set()
    assert len(await crew.events("message")) == 1


async def test_a_client_that_leaves_stops_the_generation(crew, openai):
    crew.ollama.default = [chunk("First. "), 60]
    async with await asking(openai, stream=True) as stream:
        await anext(stream)
    assert await until(crew.ollama.abandoned.is_set)

    crew.ollama.abandoned.clear()
    waiting = asyncio.create_task(asking(openai))
    await until(lambda: len(crew.ollama.chats) == 2)
    waiting.cancel()
    assert await until(crew.ollama.abandoned.is_set)
