import asyncio
from pathlib import Path

import pytest

from tests.crew import RUDE, until
from tests.scripted_ollama import chunk, last_chunk, text_of


def fresh(chat):
    turn = len(chat["messages"])
    return f"ACCEPT point{turn} and idea{turn} for part{turn}."


async def discuss(crew, **fields):
    return (await crew.post("/discussions", {"topic": "a hiking app", **fields})).json()


async def test_the_navigator_picks_the_speakers_and_a_decision_ends_it(crew):
    crew.ollama.say(
        "The brief.", "DeployMaster first, then CodeCrafter.", *[fresh] * 3, "SETTLED. All agreed."
    )
    minutes = await discuss(crew)
    speakers = [one["from"].removeprefix("agent-") for one in minutes["messages"]]
    assert speakers == ["manager", "qwen", "phi3", "llama3", "mistral", "qwen", "manager"]
    assert [one["performative"] for one in minutes["messages"][3:5]] == ["propose", "accept"]
    assert minutes["ending"] == "decision"
    transcript = Path(minutes["transcript"])
    assert transcript.parent == crew.home / "recordings/custom-projects"
    assert "All agreed." in transcript.read_text()
    assert all("a hiking app" in text_of(chat) for chat in crew.ollama.chats)


async def test_repetition_or_the_limit_ends_it(crew):
    crew.ollama.default = lambda _: "ACCEPT the same words again."
    assert (await discuss(crew))["ending"] == "repetition"
    crew.ollama.default = fresh
    minutes = await discuss(crew)
    assert (minutes["ending"], len(minutes["messages"])) == ("limit", 12)


@pytest.mark.parametrize("turns", [1, 2, 3, 16])
async def test_a_number_of_turns_is_exact(crew, turns):
    crew.ollama.default = lambda _: "SETTLED."
    assert len((await discuss(crew, turns=turns))["messages"]) == turns


async def test_a_person_steps_in_between_two_turns(crew):
    gate = asyncio.Event()
    crew.ollama.say([gate, chunk("The brief."), last_chunk()])
    talking = asyncio.create_task(discuss(crew, turns=4, threadId="t"))
    await until(lambda: crew.ollama.chats)
    remark = asyncio.create_task(crew.post("/threads/t/remarks", {"content": "It must work offline."}))
    await asyncio.wait([remark], timeout=0.3)
    gate.set()
    await asyncio.gather(talking, remark)
    assert "It must work offline." in text_of(crew.ollama.chats[-1])


async def test_a_rude_topic_is_refused_and_a_shut_down_agent_is_passed_over(crew):
    assert (await crew.post("/discussions?stream=true", {"topic": RUDE})).status_code == 400
    for _ in range(3):
        await crew.post("/agents/agent-qwen/warning")
    assert "agent-qwen" not in [one["from"] for one in (await discuss(crew, turns=6))["messages"]]


async def test_it_goes_on_without_a_failed_agent_and_is_saved_even_if_it_cannot(crew):
    await crew.stop("agent-phi3")
    minutes = await discuss(crew, turns=7)
    assert (len(minutes["messages"]), list(minutes["errors"])) == (7, ["agent-phi3"])
    crew.ollama.say((500, "crashed"))
    assert "thread t" in (await discuss(crew, threadId="t"))["error"]
    assert len(list(crew.home.glob("recordings/custom-projects/*"))) == 2
