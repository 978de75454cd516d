import asyncio
import json
from contextlib import asynccontextmanager
from pathlib import Path

from tests.crew import RUDE, until
from tests.scripted_ollama import chunk, last_chunk

QUIET = {"drafts": [], "discussions": []}


@asynccontextmanager
async def following(crew, query="?live=true"):
    """A list that grows by the name and the data of each event."""
    heard = []

    async def listen(stream):
        async for line in stream.aiter_lines():
            if line.startswith("event: "):
                name = line[7:]
            elif line.startswith("data: "):
                heard.append((name, json.loads(line[6:])))

    async with crew.http.stream("GET", f"{crew.url()}/events{query}") as stream:
        listening = asyncio.create_task(listen(stream))
        yield heard
        listening.cancel()


def drafts(heard):
    return [draft for name, data in heard if name == "live" for draft in data["drafts"]]


async def test_a_draft_holds_only_moderated_text_and_goes_after_its_reply_has_come(crew):
    gate = asyncio.Event()
    crew.ollama.say(
        [chunk("First. You fu"), gate, chunk(f"cking fool. {RUDE} "), 0.2, chunk("Fine. "), last_chunk()]
    )
    async with following(crew) as heard, following(crew, "") as plain:
        await until(lambda: heard)
        sending = asyncio.create_task(crew.send(threadId="t", id="m"))
        await until(lambda: any(draft["text"] for draft in drafts(heard)))
        who = {"inReplyTo": "m", "threadId": "t", "from": "agent-qwen", "to": "user"}
        assert drafts(heard)[-1] == who | {"state": "writing", "text": "First. "}
        gate.set()
        await sending
        await until(lambda: heard[-1] == ("live", QUIET) and len(plain) == 4)
    assert [name for name, _ in plain] == ["message", "flag", "warning", "message"]
    assert [one for one in heard if one[0] not in ("ready", "live")] == plain
    assert {draft["text"] for draft in drafts(heard)} <= {"", "First. "}
    assert "fool" not in json.dumps(heard)


async def test_a_discussion_goes_on_without_its_caller(crew):
    begun = await crew.post("/discussions?wait=false", {"topic": "a hiking app", "turns": 3})
    assert begun.status_code == 202
    [end] = await until(lambda: crew.events("discussion"))
    assert (end["threadId"], end["data"]) == (begun.json()["threadId"], {"ending": "limit"})
    assert (await crew.post("/discussions?wait=false", {"topic": RUDE})).status_code == 400
    assert (await crew.post(f"/threads/{end['threadId']}/stop")).status_code == 409


async def test_a_stopped_discussion_answers_its_caller_with_what_was_said(crew):
    crew.ollama.say("The brief.", [60])
    talking = asyncio.create_task(crew.post("/discussions", {"topic": "a hiking app", "threadId": "t"}))
    await until(lambda: len(crew.ollama.chats) == 2)
    assert (await crew.post("/threads/t/stop")).status_code == 204
    minutes = (await talking).json()
    assert (minutes["ending"], len(minutes["messages"])) == ("stopped", 1)
    assert "The brief." in Path(minutes["transcript"]).read_text()


async def test_a_discussion_without_a_caller_is_saved_when_the_manager_stops(crew):
    crew.ollama.say("The brief.", [60])
    await crew.post("/discussions?wait=false", {"topic": "a hiking app"})
    await until(lambda: len(crew.ollama.chats) == 2)
    await crew.stop("manager")
    [transcript] = crew.home.glob("recordings/custom-projects/*")
    assert "The brief." in transcript.read_text()
