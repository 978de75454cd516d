import asyncio
import json

import pytest

from shared.personas import load_team
from shared.ports import listen
from tests.crew import RUDE, free_ports, message, until
from tests.scripted_ollama import chunk, last_chunk, text_of


async def test_a_message_is_answered_and_summed_up(crew):
    crew.ollama.say("Two tasks are left.", "The user asked for progress.")
    body = (await crew.post("/message", message("What is left?"))).json()
    sent, reply = body["originalMessage"], body["agentResponse"]
    assert (reply["from"], reply["to"], reply["content"]) == ("agent-qwen", "user", "Two tasks are left.")
    assert (reply["inReplyTo"], reply["threadId"]) == (sent["id"], sent["threadId"])
    assert body["summary"] == "The user asked for progress."
    assert "You are Project Navigator" in text_of(crew.ollama.chats[0])
    assert "Two tasks are left." in text_of(crew.ollama.chats[1])
    assert (await crew.get(f"/threads/{sent['threadId']}")).json()["messages"] == [sent, reply]


async def test_no_summary_means_one_model_call(crew):
    assert (await crew.send()).json()["summary"] is None
    assert len(crew.ollama.chats) == 1


async def test_a_failed_summary_keeps_the_reply(crew):
    crew.ollama.say("Fine.", (500, "runner crashed"))
    body = (await crew.send(summary=True)).json()
    assert (body["agentResponse"]["content"], body["summary"]) == ("Fine.", None)
    assert "runner crashed" in body["summaryError"]


async def test_each_performative_gets_a_reply_that_fits(crew):
    crew.ollama.default = lambda _: "ACCEPT. Good."
    expected = {
        "inform": "inform",
        "request": "respond",
        "query": "respond",
        "respond": "inform",
        "propose": "accept",
        "accept": "inform",
        "reject": "propose",
        "apologize": "accept",
    }
    replies = {kind: (await crew.send(performative=kind)).json()["agentResponse"] for kind in expected}
    assert {kind: reply["performative"] for kind, reply in replies.items()} == expected


async def test_an_unclear_decision_is_asked_again_and_is_never_approval(crew):
    crew.ollama.say("Maybe.", '{"decision": "accept"}', "Maybe.", "Hard to say.")
    first, second = [(await crew.send(performative="propose")).json()["agentResponse"] for _ in range(2)]
    assert first["performative"] == "accept"
    assert (second["performative"], second["metadata"]["decisionUnclear"]) == ("reject", True)


async def test_the_overseer_can_be_addressed(crew):
    assert (await crew.send(to="manager")).json()["agentResponse"]["from"] == "manager"
    assert "You are Executive Overseer" in text_of(crew.ollama.chats[0])


async def test_a_message_as_people_type_it(crew):
    typed = message("Привет 你好", to=" codecrafter ", performative=" Query", metadata=None, id=7)
    typed["timestamp"] = "2027-01-02 10:00"
    form = {"content-type": "application/x-www-form-urlencoded"}
    body = (
        await crew.call("POST", "/message", content=json.dumps(typed).encode("utf-8-sig"), headers=form)
    ).json()
    sent = body["originalMessage"]
    assert (sent["to"], sent["performative"], sent["id"]) == ("agent-llama3", "query", "7")
    assert (sent["content"], sent["timestamp"]) == ("Привет 你好", "2027-01-02T10:00:00.000Z")


async def test_bad_requests_name_their_cause(crew):
    cases = [
        ("{", 400, "not JSON"),
        ("[]", 400, "not valid"),
        (json.dumps(dict.fromkeys(range(101))), 400, "100 keys"),
        ("[" * 100_000, 400, "nested"),
        (json.dumps(message("é"), ensure_ascii=False).encode("cp1252"), 400, "UTF-8"),
        (json.dumps({"to": "agent-qwen"}), 400, "from: Field required"),
        (json.dumps(message(performative="shout")), 400, "performative"),
        (json.dumps(message("  ")), 400, "blank"),
        (json.dumps(message("\ud800")), 400, "content"),
        (json.dumps(message(metadata={"a": "\ud800"})), 400, "metadata"),
        (json.dumps(message(metadata={"a": json.loads("[" * 50 + "]" * 50)})), 400, "nested"),
        (json.dumps(message(sender="a\nb")), 400, "from"),
        (json.dumps(message(to="nobody")), 404, "agent-qwen"),
        (json.dumps(message("x" * 100_001)), 413, "characters"),
        (" " * 3_000_000, 413, "MiB"),
    ]
    for body, status, cause in cases:
        response = await crew.call("POST", "/message", content=body)
        assert (response.status_code, cause in response.json()["error"]) == (status, True), response.text
    assert crew.ollama.chats == []


async def test_a_flagged_message_is_refused_and_strikes_no_one(crew):
    response = await crew.send(RUDE)
    body = response.json()
    assert (response.status_code, body["flagged"], body["agentResponse"]["performative"]) == (
        400,
        True,
        "apologize",
    )
    assert crew.ollama.chats == []
    assert await crew.events("warning") == []


async def test_a_flagged_reply_is_shown_nowhere_but_the_flagged_log(crew):
    crew.ollama.say(RUDE)
    response = await crew.send(threadId="t", summary=True)
    assert (response.status_code, response.json()["flagged"]) == (200, True)
    assert response.json()["agentResponse"]["performative"] == "apologize"
    await crew.send(threadId="t")
    shown = [response, await crew.get("/threads/t"), await crew.get("/log"), await crew.get("/flags")]
    for text in [*(one.text for one in shown), crew.recording(), text_of(crew.ollama.chats[-1])]:
        assert "fucking" not in text
    assert json.loads((crew.home / "logs/flagged.log").read_text())["content"] == RUDE
    assert await crew.warnings("agent-qwen") == 1


async def test_a_repeated_id_is_answered_once(crew):
    first, second = await asyncio.gather(crew.send(id="a", summary=True), crew.send(id="a", summary=True))
    await crew.restart("manager")
    assert first.json() == second.json() == (await crew.send(id="a", summary=True)).json()
    assert len(crew.ollama.chats) == 2
    assert (await crew.send("Something else", id="a")).status_code == 409


async def test_a_repeated_flagged_id_is_struck_once(crew):
    answers = [await crew.send(RUDE, sender="agent-phi3", id="a") for _ in range(2)]
    assert answers[0].json() == answers[1].json()
    assert await crew.warnings("agent-phi3") == 1


async def test_a_failed_message_is_tried_again(crew):
    crew.ollama.say((500, "runner crashed"), "Here now.")
    assert (await crew.send(id="a")).status_code == 502
    reply = (await crew.send(id="a")).json()["agentResponse"]
    thread = (await crew.get(f"/threads/{reply['threadId']}")).json()["messages"]
    assert [one["content"] for one in thread] == ["How is it going?", "Here now."]
    assert len(await crew.events("message")) == 2


@pytest.mark.parametrize(
    ("answer", "status", "advice"),
    [
        ((500, "model requires more system memory"), 502, "smaller model"),
        ((503, "server busy"), 503, "Try again"),
        ((404, "model not found"), 502, "models pull"),
        ([chunk("Half a")], 502, "before its reply was complete"),
        ([chunk("Half a"), {"error": "runner died"}], 502, "runner died"),
        ([last_chunk()], 502, "empty reply"),
        ([chunk("Half a"), 30], 504, "went silent"),
    ],
)
async def test_a_model_failure_is_an_error_and_no_strike(idle_crew, answer, status, advice):
    if status == 504:
        idle_crew.environ["HOMECREW_SILENCE_TIMEOUT"] = "1"
    crew = await idle_crew.start("manager", "agent-qwen")
    crew.ollama.say(answer)
    response = await crew.send()
    assert (response.status_code, advice in response.json()["error"]) == (status, True)
    assert await crew.warnings("agent-qwen") == 0


async def test_a_model_slower_than_the_silence_limit_is_not_a_hung_agent(idle_crew):
    idle_crew.environ["HOMECREW_SILENCE_TIMEOUT"] = "1"
    crew = await idle_crew.start("manager", "agent-qwen")
    crew.ollama.say([1.5, chunk("At last."), last_chunk()])
    assert (await crew.send()).json()["agentResponse"]["content"] == "At last."


async def test_an_agent_that_is_away(crew):
    await crew.stop("agent-qwen")
    assert (await crew.send()).status_code == 503
    agents = (await crew.get("/status")).json()["agents"]
    assert (agents["agent-qwen"]["status"], agents["agent-phi3"]["status"]) == ("offline", "online")
    assert "homecrew serve agent-qwen" in agents["agent-qwen"]["error"]


async def test_a_hung_agent_times_out(idle_crew):

    idle_crew.environ["HOMECREW_SILENCE_TIMEOUT"] = "0.3"
    settings = idle_crew.settings
    with listen(settings, load_team(settings).member("agent-qwen")):
        crew = await idle_crew.start("manager")
        assert (await crew.send()).status_code == 504


async def test_a_cut_off_reply_says_so(crew):
    crew.ollama.say([chunk("The first step is"), last_chunk("length")])
    reply = (await crew.send()).json()["agentResponse"]
    assert reply["metadata"]["truncated"] is True
    assert "cut off" in reply["content"]


async def test_a_message_too_long_for_the_context_is_refused(crew):
    crew.ollama.say((400, "the input length exceeds the context length"))
    response = await crew.send("word " * 5000)
    assert (response.status_code, "HOMECREW_CONTEXT" in response.json()["error"]) == (413, True)


async def test_a_caller_who_leaves_stops_the_model(crew):
    crew.ollama.say([chunk("Once upon"), 60])
    sending = asyncio.create_task(crew.send())
    await until(lambda: crew.ollama.chats)
    sending.cancel()
    assert await until(crew.ollama.abandoned.is_set)


async def test_the_exact_prompt_behind_each_reply_is_kept(crew):
    replies = [(await crew.send(f"Question {n}", threadId="t")).json()["agentResponse"] for n in range(3)]
    for reply, chat in zip(replies, crew.ollama.chats, strict=True):
        assert (await crew.get(f"/messages/{reply['id']}")).json()["prompt"]["turns"] == chat["messages"]


async def test_secrets_are_masked_everywhere_without_a_strike(crew):
    secret = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1Ab"
    crew.ollama.say(f"Use {secret}.")
    response = await crew.send(f"My token is {secret}", metadata={"notes": [secret]})
    assert response.status_code == 200
    assert secret not in response.text
    assert await crew.warnings("agent-qwen") == 0
    await crew.stop()
    assert [
        path for path in crew.home.rglob("*") if path.is_file() and secret.encode() in path.read_bytes()
    ] == []


async def test_a_fifth_agent_is_one_more_file(idle_crew):

    (idle_crew.home / "personas").mkdir()
    persona = f'name = "Scribe"\nrole = "docs"\nprompt = "You write manuals."\nport = {free_ports(1)[0]}'
    (idle_crew.home / "personas/scribe.toml").write_text(persona)
    crew = await idle_crew.start()
    assert (await crew.send(to="scribe")).json()["agentResponse"]["from"] == "scribe"
    assert "You write manuals." in text_of(crew.ollama.chats[0])


async def test_names_and_metadata_are_moderated_and_masked_too(crew):
    for fields in (
        {"sender": "fucking idiot"},
        {"cue": {"to": "fucking idiot"}},
        {"metadata": {"a": [RUDE]}},
    ):
        assert (await crew.send(**fields)).status_code == 400
    secret = "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xYz1Ab"
    assert secret not in (await crew.send(metadata={"api_key": secret, f"ghp_{secret}": 1})).text


async def test_a_stranger_on_an_agents_port_is_a_502(idle_crew):
    async def greet(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"SSH-2.0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", int(idle_crew.environ["AGENT_QWEN_PORT"])):
        crew = await idle_crew.start("manager")
        assert (await crew.send()).status_code == 502
        assert (await crew.get("/status")).json()["agents"]["agent-qwen"]["status"] == "offline"
