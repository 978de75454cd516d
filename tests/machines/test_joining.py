import asyncio
import json
import stat

import pytest

from services.manager import membership
from shared.errors import Failed, InvalidInput
from shared.pairing import KEY_HEADER, Pairing, key_pair
from shared.personas import load_team
from tests.crew import MEMBERS, RUDE, free_ports, message, until
from tests.scripted_ollama import text_of


async def status_of(crew, agent="agent-qwen"):
    return (await crew.get("/status")).json()["agents"][agent]


async def start_scribe(second, role="writes manuals"):
    (second.home / "personas").mkdir()
    persona = f'name = "Scribe"\nrole = "{role}"\nprompt = "You like short words."\nport = {free_ports(1)[0]}'
    (second.home / "personas/scribe.toml").write_text(persona)
    await second.start("scribe")


async def test_each_member_gets_a_key_that_only_its_owner_can_read(crew):
    files = sorted((crew.home / "data/keys").iterdir())
    assert [path.stem for path in files] == sorted(MEMBERS)
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600}
    assert (await status_of(crew))["encrypted"] is False
    assert (await crew.command("identity")).out.strip() == key_pair(crew.settings, "manager").did


async def test_an_agent_joins_a_running_team_and_stays_after_restarts(first, second):
    first.ollama.models["tiny:latest"]["context"] = 2**18
    second.environ["HOMECREW_CONTEXT"] = str(2**18)
    await second.restart()
    added = await first.command("agents", "add", "Agent-Qwen", second.url("agent-qwen"), second.identity())
    assert (added.code, "has joined, and is online" in added.out) == (0, True), added.err
    await first.restart()
    assert (await first.send()).json()["agentResponse"]["content"] == "That sounds fine."
    await second.restart()
    assert (await first.send("語" * 100_000)).status_code == 200
    status = await status_of(first)
    assert (status["status"], status["encrypted"], status["identity"]) == ("online", True, second.identity())


async def test_a_new_persona_introduces_itself_and_can_be_removed(first, second):
    await start_scribe(second)
    assert (await second.add("scribe")).json()["role"] == "writes manuals"
    assert (await first.send(to="Scribe")).json()["agentResponse"]["from"] == "scribe"
    assert "You like short words." in text_of(first.ollama.chats[0])
    await first.post("/agents/scribe/warning")

    assert (await first.command("agents", "remove", "scribe")).out == "scribe is removed.\n"
    assert (await first.send(to="scribe")).status_code == 404
    assert "scribe" not in (await first.get("/status")).json()["agents"]
    assert (await first.call("DELETE", "/agents/scribe")).status_code == 404
    assert (await second.add("scribe")).json()["warningCount"] == 1
    assert [event["kind"] for event in await first.events()][-3:] == ["warning", "removed", "joined"]


async def test_removing_an_agent_gives_its_place_back_to_this_machines_own(first, second):
    await first.start("agent-qwen")
    await second.add()
    await second.stop()
    away = await first.send()
    assert (away.status_code, "homecrew join" in away.text) == (503, True)
    assert (await first.call("DELETE", "/agents/agent-qwen")).json()["replaced"] is True
    assert (await first.send()).status_code == 200


async def test_a_mistaken_add_says_why_and_changes_nothing(first, second):
    await start_scribe(second, role=RUDE)
    cases = [
        ({"identity": second.identity()[:-1]}, 400, "whole did:key"),
        ({"identity": second.identity("agent-phi3")}, 502, "another key"),
        ({"identity": key_pair(first.settings, "agent-phi3").did}, 409, "belongs to agent-phi3"),
        ({"url": "127.0.0.1"}, 400, "host:port"),
        ({"url": "ftp://127.0.0.1:1"}, 400, "host:port"),
        ({"url": f"127.0.0.1:{free_ports(1)[0]}"}, 503, "Cannot reach"),
        ({"url": first.ollama.url}, 502, "unsealed"),
        ({"url": second.url("scribe"), "identity": second.identity("scribe")}, 409, "is scribe"),
        ({"agent": "scribe"}, 403, "Moderation"),
        ({"agent": "manager"}, 400, "cannot join"),
    ]
    for fields, status, cause in cases:
        response = await second.add(**fields)
        assert (response.status_code, cause in response.text) == (status, True), response.text
    assert not (first.home / "data/joined.json").exists()


async def test_either_side_can_take_a_new_key(first, second):
    await second.add()
    renewed = await second.command("identity", "agent-qwen", "--new", "--json")
    await second.restart()
    assert "sealed for another key" in (await first.send()).json()["error"]
    await second.add(identity=renewed.json["identity"])
    assert (await first.send()).status_code == 200

    did = key_pair(first.settings, "manager", renew=True).did
    await first.restart()
    assert "key is unknown" in (await status_of(first))["error"]
    second.environ["MANAGER_IDENTITY"] = did
    await second.restart()
    assert (await first.send()).status_code == 200


async def test_strikes_given_while_it_was_away_hold_and_its_own_reach_the_record(first, second, monkeypatch):
    monkeypatch.setattr(membership, "VISIT_SECONDS", 0.05)
    await second.add()
    await second.post("/warning", at="agent-qwen")
    await until(lambda: first.events("warning"))
    await second.stop()
    for _ in range(2):
        await first.post("/agents/agent-qwen/warning")
    await second.start("agent-qwen")
    assert (await first.send()).json()["shutDown"] is True

    async def knows():
        return (await second.get("/status", at="agent-qwen")).json()["status"] == "shutdown"

    assert await until(knows)


async def test_ten_flagged_replies_at_both_doors_shut_it_down_once(first, second):
    await second.add()
    first.ollama.default = lambda _: RUDE
    direct = [second.post("/message", message(), at="agent-qwen") for _ in range(5)]
    await asyncio.gather(*direct, *(first.send() for _ in range(5)))
    await first.post("/agents/agent-qwen/sync")
    assert [len(await first.events(kind)) for kind in ("warning", "shutdown")] == [3, 1]


def test_a_misspelt_identity_setting_is_named(idle_crew):
    (idle_crew.home / ".env").write_text("MANAGER_IDENTTY=did:key:z6LS")
    with pytest.raises(InvalidInput, match="Did you mean MANAGER_IDENTITY"):
        load_team(idle_crew.settings)


async def test_the_managers_strike_limit_counts_on_the_other_machine(first, second):
    (first.home / "policy.toml").write_text("[strikes.agents]\nagent-qwen = 5")
    await first.restart()
    await second.add()
    for _ in range(3):
        await first.post("/agents/agent-qwen/warning")
    assert "shutDown" not in (await first.send()).json()


async def test_an_agent_can_neither_speak_as_another_nor_warn_one(first, second):
    await second.add()
    await first.start("agent-phi3")
    team = load_team(second.settings)
    pairing = Pairing(second.settings, team.agents["agent-qwen"], second.http)

    async def sealed(to, method, path, body=None):
        where = {"address": first.url(to), "identity": key_pair(first.settings, to).did}
        response = await pairing.line_to(team.member(to).model_copy(update=where)).send(method, path, body)
        await response.aread()
        return response.status_code

    assert (
        await sealed("manager", "POST", "/message", json.dumps(message(sender="agent-qwen", to="manager")))
        == 200
    )
    assert await sealed("manager", "POST", "/message", json.dumps(message(sender="agent-phi3"))) == 403
    assert await sealed("manager", "POST", "/agents/agent-phi3/warning") == 403
    assert await sealed("manager", "POST", "/agents/agent-qwen/reinstate") == 403
    assert await sealed("manager", "DELETE", "/agents/agent-qwen") == 403
    with pytest.raises(Failed, match="key is unknown"):
        await sealed("agent-phi3", "POST", "/warning")

    await second.post("/message", message(RUDE, sender="agent-phi3"), at="agent-qwen")
    await first.post("/agents/agent-qwen/sync")
    [flag] = await first.events("flag")
    assert (await first.get(f"/messages/{flag['message']['id']}")).json()["postedBy"] == "agent-qwen"
    assert await first.warnings("agent-phi3") == 0

    await first.call("DELETE", "/agents/agent-qwen")
    with pytest.raises(Failed, match="key is unknown"):
        await sealed("manager", "POST", "/agents/agent-qwen/sync")


async def test_on_loopback_an_agents_password_speaks_only_for_that_agent(first):
    await first.start("agent-qwen")
    key = {KEY_HEADER: key_pair(first.settings, "agent-phi3").password}
    assert (await first.post("/message", message(sender="agent-phi3"), headers=key)).status_code == 200
    assert (await first.post("/message", message(sender="agent-mistral"), headers=key)).status_code == 403
    assert (await first.post("/agents/agent-phi3/reinstate", headers=key)).status_code == 403
    assert (await first.post("/warning", at="agent-qwen", headers=key)).status_code == 401


async def test_one_setting_seals_every_link_and_curl_still_works(idle_crew):
    idle_crew.environ["HOMECREW_ENCRYPT"] = "1"
    crew = await idle_crew.start()
    assert all(one["encrypted"] for one in (await crew.get("/status")).json()["agents"].values())
    assert (await crew.send()).status_code == 200
    await crew.post("/warning", at="agent-qwen")
    assert len(await crew.events("warning")) == 1
    plain = {KEY_HEADER: key_pair(crew.settings, "agent-qwen").password}
    for member in ("manager", "agent-qwen"):
        assert (
            await crew.post("/message", message(sender="agent-qwen"), at=member, headers=plain)
        ).status_code == 401
