import asyncio
import json

from tests.crew import RUDE, message, until
from tests.scripted_ollama import chunk, last_chunk


async def streamed(crew, first, *rest):
    """The model writes `first`, and goes on only once a piece of it has reached the client."""
    gate, events = asyncio.Event(), []
    crew.ollama.say([chunk(first), gate, *rest])
    async with crew.http.stream(
        "POST", f"{crew.url()}/message?stream=true&summary=false", json=message()
    ) as stream:
        async for line in stream.aiter_lines():
            if line.startswith("data:"):
                events.append(json.loads(line[5:]))
                if events[-1]["event"] == "piece":
                    gate.set()
    return events


async def test_whole_sentences_arrive_before_the_reply_is_finished(crew):
    events = await streamed(crew, "First. Sec", chunk("ond"), last_chunk())
    assert [event["event"] for event in events] == ["start", "piece", "message", "done"]
    assert events[1]["text"] == "First. "
    assert events[-1]["agentResponse"]["content"] == "First. Second"


async def test_flagged_text_is_never_shown_and_what_came_before_is_withdrawn(crew):
    events = await streamed(
        crew, "First. You fu", chunk(f"cking fool. {RUDE} "), 0.2, chunk("Fine. "), 0.2, last_chunk()
    )
    assert [event["event"] for event in events] == ["start", "piece", "withdrawn", "message", "done"]
    assert "cking" not in json.dumps(events)


async def test_a_secret_is_not_streamed(crew):
    secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1Ab"
    events = await streamed(crew, f"First. {secret[:9]}", chunk(f"{secret[9:]}\n"), 0.2, last_chunk())
    assert secret[:9] not in json.dumps(events)


async def test_a_failure_in_mid_stream_withdraws_the_text(crew):
    events = await streamed(crew, "First. ", {"error": "runner died"})
    assert [event["event"] for event in events] == ["start", "piece", "withdrawn", "error"]
    assert events[-1]["status"] == 502


async def test_a_client_that_leaves_stops_the_generation(crew):
    crew.ollama.say([chunk("First. "), 60])
    async with crew.http.stream("POST", f"{crew.url()}/message?stream=true", json=message()) as stream:
        async for line in stream.aiter_lines():
            if "First" in line:
                break
    assert await until(crew.ollama.abandoned.is_set)
