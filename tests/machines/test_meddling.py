"""What someone on the network between two machines can and cannot do."""

import asyncio
import json
import time
from types import SimpleNamespace

import pytest

from shared.pairing import key_pair
from shared.sealing import door
from shared.sealing.envelope import MAX_ENVELOPE, private_key, public_key
from shared.sealing.letters import Answer
from tests.crew import message
from tests.scripted_ollama import chunk, last_chunk


def altered(envelope):
    parts = json.loads(envelope)
    parts["ciphertext"] = ("B" if parts["ciphertext"][0] == "A" else "A") + parts["ciphertext"][1:]
    return json.dumps(parts).encode() + b"\n"


async def replayed(first, second, envelope):
    """The agent's answer, as the manager would read it."""
    line = (await second.call("POST", "/didcomm", at="agent-qwen", headers={}, content=envelope)).content
    own = private_key(key_pair(first.settings, "manager").model_dump())
    piece = Answer.opened(line, own, [public_key(second.identity())]).body
    return piece.status, json.loads(piece.content)["error"]


async def test_no_text_crosses_the_link_not_even_an_errors(first, relay):
    lines = []
    relay.on_line = lambda line: lines.append(line) or [line]
    first.ollama.say("A walrus.", (500, "walrus crashed"))
    await first.post("/message?stream=true&summary=false", message("Which walrus?"))
    assert "walrus crashed" in (await first.send()).json()["error"]
    await first.post("/agents/agent-qwen/warning", {"reason": "walrus"})
    assert len(lines) >= 4
    for envelope in relay.calls + lines:
        assert set(json.loads(envelope)) == {"protected", "recipients", "iv", "ciphertext", "tag"}
        assert b"walrus" not in envelope


async def test_a_replayed_call_is_refused_also_after_a_restart(first, second, relay):
    await first.send()
    envelope = max(relay.calls, key=len)
    status, error = await replayed(first, second, envelope)
    assert (status, "is a replay" in error) == (401, True)
    await second.restart()
    status, error = await replayed(first, second, envelope)
    assert (status, "may be a replay" in error) == (401, True)
    assert len(first.ollama.chats) == 1


async def test_forgetting_old_ids_lets_no_replay_in_and_no_call_fail(first, second, relay, monkeypatch):
    monkeypatch.setattr(door, "CALLS_PER_EPOCH", 3)
    assert [(await first.send()).status_code for _ in range(6)] == [200] * 6
    for envelope in list(relay.calls):
        assert "replay" in (await replayed(first, second, envelope))[1]


@pytest.mark.parametrize(("skew", "cause"), [(400, "has expired"), (-400, "ahead of the clock")])
async def test_a_clock_that_is_off_is_named(first, relay, monkeypatch, skew, cause):
    monkeypatch.setattr(door, "time", SimpleNamespace(time=lambda: time.time() + skew))
    error = (await first.send()).json()["error"]
    assert (cause in error, "Set the clocks" in error, first.ollama.chats) == (True, True, [])


async def test_an_altered_call_or_answer_is_refused(first, relay):
    relay.on_call = altered
    assert "was altered" in (await first.send()).json()["error"]
    assert first.ollama.chats == []
    relay.on_call, relay.on_line = bytes, lambda line: [altered(line)]
    assert "was altered" in (await first.send()).json()["error"]


async def test_an_answer_counts_only_sealed_and_for_its_own_call(first, relay):
    lines = []
    relay.on_line = lambda line: lines.append(line) or [line]
    reply = (await first.send()).json()["agentResponse"]
    for forged, cause in [
        (max(lines, key=len), "replayed"),
        (json.dumps(reply).encode(), "not DIDComm"),
        (relay.calls[-1], "key is unknown"),
    ]:
        relay.on_line = lambda _, forged=forged: [forged]
        response = await first.send()
        assert (response.status_code, cause in response.text) == (502, True), response.text


@pytest.mark.parametrize("copies", [0, 2])
async def test_a_dropped_or_doubled_piece_is_noticed(first, relay, copies):
    await first.send()
    gate = asyncio.Event()

    def meddle(line):
        if len(first.ollama.chats) < 2:
            return [line]
        gate.set()
        relay.on_line = lambda line: [line]
        return [line] * copies

    relay.on_line = meddle
    first.ollama.say([chunk("One. "), gate, chunk("Two."), last_chunk()])
    assert "out of order" in (await first.post("/message?stream=true&summary=false", message())).text


async def test_an_envelope_past_the_limit_is_refused(second):
    for size, status in [(100, 400), (MAX_ENVELOPE + 1, 413)]:
        response = await second.call("POST", "/didcomm", at="agent-qwen", headers={}, content=b"[" * size)
        assert response.status_code == status
