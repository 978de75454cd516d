"""A connection that breaks while a joined agent is at work."""

import asyncio
import json

from tests.building import RIGHT, USER_TEST, Builder, fenced
from tests.crew import message, until
from tests.scripted_ollama import chunk, last_chunk


async def test_a_streamed_reply_goes_on_where_it_was_cut(first, relay):
    gate, events = asyncio.Event(), []
    first.ollama.say([chunk("One. "), gate, chunk("Two. "), more := asyncio.Event(), last_chunk()])
    url, token = f"{first.url()}/message?stream=true&summary=false", {"Authorization": "Bearer the-operators"}
    async with first.http.stream("POST", url, json=message(), headers=token) as stream:
        async for line in stream.aiter_lines():
            if line.startswith("data:"):
                events.append(json.loads(line[5:]))
                if events[-1].get("text") == "One. ":
                    relay.cut()
                    gate.set()
                    await until(lambda: relay.turned_away)
                    relay.is_cut = False
                elif "text" in events[-1]:
                    more.set()
    assert [event["text"] for event in events if "text" in event] == ["One. ", "Two. "]
    assert events[-1]["agentResponse"]["content"] == "One. Two."
    assert len(first.ollama.chats) == 1


async def test_an_answer_that_ends_early_is_not_taken_for_whole(first, relay):
    def drop_the_reply(line):
        if not first.ollama.chats:
            return [line]
        relay.on_line = lambda line: [line]
        dropped.append(line)
        return []

    relay.on_line, dropped = drop_the_reply, []
    assert (await first.send()).json()["agentResponse"]["content"] == "That sounds fine."
    assert (len(dropped), len(first.ollama.chats)) == (1, 1)


async def impatient(first):
    first.environ["HOMECREW_SILENCE_TIMEOUT"] = "1"
    await first.restart()


async def test_after_a_long_cut_the_same_id_gets_the_reply_that_was_written(first, relay):
    await impatient(first)
    first.ollama.say(lambda _: relay.cut() or "Written once.")
    assert (await first.send(id="a")).status_code == 503
    relay.is_cut = False
    await first.restart()
    assert (await first.send(id="a")).json()["agentResponse"]["content"] == "Written once."
    assert (len(first.ollama.chats), len(await first.events("message"))) == (1, 2)


async def test_a_build_resumed_after_a_long_cut_gets_the_step_that_was_written(first, second, relay):
    await second.start("agent-llama3")
    relay.target = second.url("agent-llama3")
    await second.add("agent-qwen")
    await second.add("agent-llama3", url=relay.address)
    await impatient(first)
    team = await Builder(first).needs("python")
    team.says(code=[lambda _: relay.cut() or fenced(RIGHT)])
    build = await team.build(tests={"test_twice.py": USER_TEST})
    assert "Cannot reach" in build["error"]
    relay.is_cut = False
    assert (await team.resume(build["id"]))["status"] == "verified"
    assert len(team.asked["code"]) == 1


async def test_a_caller_who_leaves_stops_the_model_on_the_other_machine(first, relay):
    first.ollama.say([chunk("Once upon"), 60])
    sending = asyncio.create_task(first.send())
    await until(lambda: first.ollama.chats)
    sending.cancel()
    assert await until(first.ollama.abandoned.is_set)


async def test_a_failed_reply_is_written_again(first, relay):
    first.ollama.say((500, "runner crashed"), "Here now.")
    assert (await first.send(id="a")).status_code == 502
    assert (await first.send(id="a")).json()["agentResponse"]["content"] == "Here now."


async def test_a_reply_that_was_heard_is_not_given_again_to_a_chat_that_wants_another(first, second):
    await second.add()
    first.ollama.say("One.", "Two.", "Three.")

    async def ask(*texts):
        turns = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
        answer = await first.post("/v1/chat/completions", {"model": "agent-qwen", "messages": turns})
        return answer.json()["choices"][0]["message"]["content"]

    chat = ["Count.", await ask("Count."), "Go on."]
    assert [await ask(*chat), await ask(*chat)] == ["Two.", "Three."]
