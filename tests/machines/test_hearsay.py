"""A joined agent that runs other code than ours."""

import pytest

from services.agents.agent import Agent
from services.agents.journal import Journal
from services.manager import roster
from shared.errors import Unauthorized
from shared.messages import BLOCKED, Message, Sampling
from shared.models.chat import ModelFacts, ToolCall, Turn
from shared.models.choice import RoleModel
from shared.moderation.verdict import Verdict
from shared.standing import Note, Strike
from tests.building import Builder
from tests.crew import RUDE, message


@pytest.fixture
async def tamper(second, monkeypatch):
    """Has the agent change each reply once it is written."""
    await second.add()
    honest = Agent.answer_manager

    def tamper(change):
        async def answer(self, delivery, on_text):
            change(reply := await honest(self, delivery, on_text))
            return reply

        monkeypatch.setattr(Agent, "answer_manager", answer)

    return tamper


def hand_over(monkeypatch, notes):
    async def sync(self, request):
        return notes(request)

    monkeypatch.setattr(Journal, "sync", sync)


async def test_a_reply_brings_no_text_that_moderation_has_not_read_and_nothing_out_of_bounds(first, tamper):
    def change(reply):
        reply.metadata |= {"extra": RUDE, "note": RUDE, "model": RUDE, "promptTokens": RUDE}
        reply.sampling, reply.completion.model = Sampling(stop=[RUDE]), RUDE
        reply.prompt.turns.append(Turn(role="user", content=RUDE))
        reply.prompt.stop = [RUDE]

    tamper(change)
    sent = await first.send()
    reply = sent.json()["agentResponse"]
    assert (reply["content"], reply["metadata"]["model"]) == ("That sounds fine.", BLOCKED)
    details = await first.get(f"/messages/{reply['id']}")
    assert "How is it going?" in details.json()["prompt"]["turns"][-2]["content"]
    chat = {"model": "agent-qwen", "messages": [{"role": "user", "content": "Hello"}]}
    completion = await first.post("/v1/chat/completions", chat)
    assert completion.json()["usage"]["prompt_tokens"] == 10
    assert "idiot" not in sent.text + details.text + completion.text + str(await first.events())

    for change in (
        lambda reply: setattr(reply.completion, "reply_tokens", -5),
        lambda reply: setattr(reply.completion, "prompt_tokens", 10**400),
        lambda reply: setattr(reply, "completion", None),
        lambda reply: reply.prompt.turns.append(Turn(role="user", content="a" * 1_000_000)),
    ):
        tamper(change)
        assert (await first.send()).status_code == 502
    assert (await first.get("/status")).json()["usage"]["agent-qwen"]["calls"] == 2


async def test_a_build_uses_no_tool_call_that_moderation_has_not_read(first, tamper):
    call = ToolCall(name="write_file", arguments={"path": "twice.py", "content": f"# {RUDE}"})
    tamper(lambda reply: reply.completion.tool_calls.append(call))
    team = await Builder(first).needs("python")
    assert "Moderation withheld" in (await team.build(agents={"generate": "agent-qwen"}))["error"]
    assert not (team.folder() / "twice.py").exists()


async def test_its_errors_and_its_status_are_moderated_and_cut_short(first, tamper, monkeypatch):
    async def status(self):
        return RUDE, "word " * 10_000

    async def facts(self):
        return ModelFacts(name=RUDE, context=4096, capabilities=[])

    def fail(reply):
        raise Unauthorized(RUDE)

    monkeypatch.setattr(RoleModel, "facts", facts)
    monkeypatch.setattr(RoleModel, "status", status)
    tamper(fail)
    failed = await first.send()
    assert (failed.status_code, failed.json()["error"]) == (502, f"agent-qwen: {BLOCKED}")
    team = (await first.get("/status")).json()
    assert len(team["agents"]["agent-qwen"]["modelError"]) == 1000
    assert "idiot" not in str([team["agents"], team["queues"], await first.events()])


async def test_its_notes_bring_no_verdict_no_answer_and_no_other_voice_and_hold_nobody_up(
    first, second, monkeypatch
):
    await second.add()
    first.ollama.say((500, "runner crashed"))
    assert (await first.send(id="a")).status_code == 502
    notes = [
        Note(message=Message(**message("Unjudged.", "user", "agent-qwen", inReplyTo="a"))),
        Note(message=Message(**message("I resign.", sender="manager"))),
        Note(message=Message(**message()), verdict=Verdict(flagged=True, reason=RUDE, skipped={RUDE: RUDE})),
        Note(strike=Strike(agent="agent-qwen", reason=RUDE)),
    ]
    hand_over(monkeypatch, lambda request: [] if request.recorded else notes)
    await first.post("/agents/agent-qwen/sync")
    events = await first.events()
    assert ("idiot" in str(events), [event["kind"] for event in events[-2:]]) == (False, ["flag", "warning"])
    assert (events[-3]["message"]["from"], events[-3]["data"]["postedBy"]) == ("manager", "agent-qwen")
    assert (await first.send(id="a")).json()["agentResponse"]["content"] == "That sounds fine."

    monkeypatch.setattr(roster, "ROUNDS_PER_VISIT", 2)
    hand_over(monkeypatch, lambda request: [Note()])
    assert (await first.call("DELETE", "/agents/agent-qwen", timeout=10)).status_code == 200
