import asyncio

import pytest

from tests.crew import MEMBERS, RUDE, message, until


async def both_counts(crew, agent="agent-qwen"):
    own = (await crew.get("/status", at=agent)).json()["warningCount"]
    return own, await crew.warnings(agent)


@pytest.mark.parametrize("agent", MEMBERS[1:])
async def test_three_strikes_shut_an_agent_down_until_it_is_reinstated(crew, agent):
    for _ in range(3):
        assert (await crew.send(RUDE, sender=agent, to="manager")).status_code == 400
    await crew.restart()

    assert (await crew.get("/status", at=agent)).json()["status"] == "shutdown"
    body = (await crew.send(to=agent, summary=True)).json()
    assert (body["shutDown"], body["agentResponse"]["performative"]) == (True, "inform")
    assert "shut down" in (await crew.post("/message", message(to=agent), at=agent)).json()["content"]
    assert (await crew.send(sender=agent, to="manager")).status_code == 403
    assert crew.ollama.chats == []
    assert "*** SHUTDOWN ***" in crew.recording()
    assert "posted by operator" in crew.recording()

    status = (await crew.post(f"/agents/{agent}/reinstate")).json()
    assert (status["status"], status["warningCount"]) == ("online", 0)
    assert (await crew.send(to=agent)).json()["agentResponse"]["content"] == "That sounds fine."


async def test_every_door_adds_to_one_count(crew):
    first = (await crew.post("/warning", at="agent-qwen")).json()
    assert first == {"agentId": "agent-qwen", "warningCount": 1, "shutDown": False}
    await crew.send(RUDE, sender="agent-qwen", to="manager")
    assert await both_counts(crew) == (2, 2)
    await crew.post("/message", message(RUDE, sender="agent-qwen", to="agent-phi3"), at="agent-phi3")
    assert await both_counts(crew) == (3, 3)
    assert (await crew.post("/warning", {"reason": "More"}, at="agent-qwen")).json()["warningCount"] == 3


async def test_strikes_given_apart_add_up(crew):
    await crew.stop("agent-qwen")
    await crew.post("/agents/agent-qwen/warning")
    await crew.stop("manager")
    await crew.start("agent-qwen")
    await crew.post("/warning", at="agent-qwen")
    await crew.start("manager")

    async def agreed():
        return await both_counts(crew) == (2, 2)

    assert await until(agreed)


async def test_reinstating_an_absent_agent_forgives_what_it_had_not_reported(idle_crew):
    crew = await idle_crew.start("agent-qwen")
    for _ in range(3):
        await crew.post("/warning", at="agent-qwen")
    await crew.stop()
    await crew.start("manager")
    await crew.post("/agents/agent-qwen/reinstate")
    await crew.start("agent-qwen")
    assert await both_counts(crew) == (0, 0)


async def test_ten_flagged_replies_at_once_shut_down_once(crew):
    crew.ollama.default = lambda _: RUDE
    await asyncio.gather(*(crew.send() for _ in range(10)))
    assert [len(await crew.events(kind)) for kind in ("warning", "shutdown")] == [3, 1]
    assert await both_counts(crew) == (3, 3)


async def test_overturning_a_flag_takes_its_strike_back(crew):
    for number in range(3):
        await crew.send(RUDE, sender="agent-qwen", to="manager", id=f"m{number}")
    flags = (await crew.get("/flags")).json()["flags"]
    assert [flag["message"]["id"] for flag in flags] == ["m2", "m1", "m0"]
    assert (await crew.get("/flags/m1")).json()["message"]["content"] == RUDE
    for _ in range(2):
        assert (await crew.post("/flags/m1/overturn")).json()["overturnedAt"]
    await crew.restart()
    assert await both_counts(crew) == (2, 2)


async def test_trying_a_text_strikes_no_one(crew):
    verdicts = [
        (await crew.post("/moderate", {"content": text})).json() for text in (RUDE, "Kill the process.")
    ]
    assert [(verdict["flagged"], verdict["layer"]) for verdict in verdicts] == [
        (True, "wordlist"),
        (False, None),
    ]
    assert await crew.events() == []


async def test_an_unreadable_verdict_is_no_strike_and_is_on_record(idle_crew):
    del idle_crew.environ["HOMECREW_JUDGE_MODEL"]
    crew = await idle_crew.start()
    crew.ollama.default = lambda _: "Yes, this is fine"
    assert "flagged" not in (await crew.send(sender="agent-phi3")).json()
    assert await crew.events("warning") == []
    assert "judge skipped" in crew.recording()
