from tests.crew import RUDE, message, until


async def direct(crew, *arguments, **fields):
    return await crew.post("/message", message(*arguments, **fields), at="agent-qwen")


async def test_an_agent_works_alone_and_the_record_catches_up_once(idle_crew):
    crew = await idle_crew.start("agent-qwen")
    crew.ollama.say("On my own.")
    reply = (await direct(crew, id="a")).json()
    assert (reply["from"], reply["content"], reply["inReplyTo"]) == ("agent-qwen", "On my own.", "a")
    await crew.restart()
    assert (await direct(crew, id="a")).json() == reply
    assert (await direct(crew, "Other", id="a")).status_code == 409

    await crew.start("manager")
    await until(lambda: "On my own." in crew.recording())
    await crew.restart()
    assert [event["message"]["content"] for event in await crew.events()] == [
        "How is it going?",
        "On my own.",
    ]


async def test_direct_messages_get_the_word_list_and_strikes(crew):
    refused = await direct(crew, RUDE)
    assert (refused.status_code, refused.json()["flagged"]) == (400, True)
    assert await crew.warnings("agent-qwen") == 0
    crew.ollama.say(RUDE)
    withheld = await direct(crew)
    assert (withheld.json()["performative"], "fucking" in withheld.text) == ("apologize", False)
    assert await crew.warnings("agent-qwen") == 1
    assert len(await crew.events("flag")) == 2


async def test_only_the_manager_sets_the_prompt_or_the_strikes(crew):
    prompt = {"turns": [{"role": "user", "content": RUDE}], "max_tokens": 5}
    assert (await direct(crew, prompt=prompt)).status_code == 403
    assert (await crew.post("/sync", {"strikes": [], "recorded": []}, at="agent-qwen")).status_code == 403
    assert (await direct(crew, to="agent-phi3")).status_code == 404


async def test_status_shows_the_model_that_really_runs(idle_crew):
    idle_crew.ollama.models = {
        "Mistral:latest": {},
        "big:latest": {"size": 5000},
        "huge:120b-cloud": {"size": 9000},
        "nomic:latest": {"size": 8000, "capabilities": ["embedding"]},
    }
    idle_crew.environ["PHI3_MODEL"] = "absent"
    crew = await idle_crew.start()
    agents = (await crew.get("/status")).json()["agents"]
    assert {agent: status["model"] for agent, status in agents.items()} == {
        "agent-mistral": "Mistral:latest",
        "agent-llama3": "big:latest",
        "agent-phi3": "absent",
        "agent-qwen": "big:latest",
    }
    assert "not installed" in agents["agent-phi3"]["modelError"]
    assert (await crew.send(to="agent-phi3")).status_code == 502
    assert crew.ollama.chats == []


async def test_an_agents_own_door_is_no_way_round_the_manager(crew):
    await direct(crew, "A walrus.", threadId="t")
    await crew.send(to="agent-phi3", threadId="t")
    assert "walrus" not in str(crew.ollama.chats[-1])

    await direct(crew, RUDE, sender="agent-phi3", id="a")
    assert (await crew.send(RUDE, sender="agent-phi3", id="a")).status_code == 400
    assert await crew.warnings("agent-phi3") == 1

    for _ in range(2):
        await crew.post("/agents/agent-phi3/warning")
    assert (await direct(crew, sender="agent-phi3")).status_code == 403
