import asyncio

from tests.crew import RUDE
from tests.scripted_ollama import text_of


async def test_an_agent_sees_its_thread_and_no_other(crew):
    crew.ollama.say("Use SQLite.")
    first = (await crew.send("Which database?", to="agent-llama3")).json()["agentResponse"]
    await crew.send("A secret plan", threadId="other")
    await crew.send(RUDE, threadId=first["threadId"])
    await crew.send("Is that wise?", to="agent-mistral", inReplyTo=first["id"])
    seen = text_of(crew.ollama.chats[-1])
    assert all(part in seen for part in ("Which database?", "You are CodeCrafter", "Use SQLite."))
    assert not any(part in seen for part in ("secret plan", "fucking", "sorry"))


async def test_each_prompt_extends_the_one_before_whoever_speaks(crew):
    for agent in ("agent-qwen", "agent-llama3", "manager", "agent-phi3"):
        await crew.send(to=agent, threadId="t")
    await crew.send(threadId="t", summary=True)
    prompts = [chat["messages"] for chat in crew.ollama.chats]
    answer = {"role": "assistant", "content": "That sounds fine."}
    assert [later[:-1] for later in prompts[1:]] == [[*earlier, answer] for earlier in prompts[:-1]]


async def test_messages_sent_at_once_take_turns(crew):
    await asyncio.gather(*(crew.send(f"Number {n}", threadId="t") for n in range(6)))
    thread = (await crew.get("/threads/t")).json()["messages"]
    assert [reply["inReplyTo"] for reply in thread[1::2]] == [sent["id"] for sent in thread[::2]]
    assert [len(chat["messages"]) for chat in crew.ollama.chats] == [2, 4, 6, 8, 10, 12]


async def fill(crew):
    await crew.send("The code word is PELICAN.", threadId="t")
    return [(await crew.send(f"Filler {n}. " + "More words. " * 80, threadId="t")).json() for n in range(16)]


async def test_a_long_thread_is_summarised_before_it_overflows(crew):
    crew.ollama.default = lambda chat: "We chose SQLite." if "Sum up" in text_of(chat) else "Noted."
    replies = [answer["agentResponse"] for answer in await fill(crew)]
    assert (
        sum("were summarised" in reply["content"] for reply in replies) == len(await crew.events("recap")) > 0
    )
    await crew.restart("manager")
    await crew.send("What was the code word?", threadId="t")
    last = text_of(crew.ollama.chats[-1])
    assert all(part in last for part in ("PELICAN", "We chose SQLite.", "Filler 15"))
    assert not any(part in last for part in ("Filler 2.", "were summarised"))
    assert max(len(text_of(chat)) for chat in crew.ollama.chats) < 4096 * 3


async def test_without_a_summary_old_messages_are_left_out_and_the_reply_says_so(crew):
    crew.ollama.default = lambda chat: (500, "crashed") if "Sum up" in text_of(chat) else "Noted."
    assert "left out" in (await fill(crew))[-1]["agentResponse"]["content"]
    assert "PELICAN" in text_of(crew.ollama.chats[-1])


async def test_threads_are_listed_and_searched_without_blocked_text(crew):
    await crew.send("Plan the hiking trails", threadId="a")
    await crew.send("Fix the café menu", threadId="b")
    assert [one["id"] for one in (await crew.get("/threads")).json()["threads"]] == ["b", "a"]
    await crew.send(f"Walrus. {RUDE}", threadId="a")
    await crew.send(f"Walrus. {RUDE}", threadId="c")
    listed = (await crew.get("/threads")).json()["threads"]
    assert [(one["title"], one["messages"]) for one in listed] == [
        ("", 2),
        ("Plan the hiking trails", 4),
        ("Fix the café menu", 2),
    ]
    for query, found in {
        "TRAIL hike": ["a"],
        "cafe": ["b"],
        "hiking trai": ["a"],
        "walr": [],
        "walrus": [],
        '"menu* (': ["b"],
        "a OR": [],
    }.items():
        assert [
            one["id"] for one in (await crew.get("/threads", params={"q": query})).json()["threads"]
        ] == found


async def test_a_thread_is_summed_up_and_exported(crew):
    crew.ollama.say("```\n# Not a heading\n```", "All is well.")
    await crew.send(threadId="t")
    assert (await crew.post("/threads/t/summary")).json() == {"summary": "All is well."}
    markdown = (await crew.get("/threads/t/export")).text
    assert "> ```\n> # Not a heading\n> ```\n" in markdown
    assert "## Executive Overseer to user" in markdown
    assert (await crew.get("/threads/t/export?format=json")).json() == (await crew.get("/threads/t")).json()
    assert (await crew.post("/threads/none/summary")).status_code == 404


async def test_several_agents_each_answer_once(crew):
    await crew.stop("agent-phi3")
    body = (await crew.send("Ready?", to=["CodeCrafter", "agent-phi3", "navigator"], id="m")).json()
    assert [(one["from"], one["to"]) for one in body["responses"]] == [
        ("agent-llama3", "user"),
        ("agent-qwen", "user"),
    ]
    assert list(body["errors"]) == ["agent-phi3"]
    assert text_of(crew.ollama.chats[-1]).count("Ready?") == 1
    assert (await crew.send("Ready?", to="agent-llama3, agent-phi3, agent-qwen", id="m")).json() == body
    assert len(crew.ollama.chats) == 2
    assert (await crew.send(RUDE, to=["agent-qwen", "manager"])).json()["flagged"] is True


async def test_a_proposal_to_the_team_is_voted_on_and_the_overseer_decides(crew):
    crew.ollama.say("REJECT. Risky.", "ACCEPT.", "ACCEPT.", "ACCEPT.", "REJECT. The risk is real.")
    body = (await crew.send("Skip the tests.", to="all", performative="propose")).json()
    assert body["votes"] == {
        "accept": ["agent-llama3", "agent-phi3", "agent-qwen"],
        "reject": ["agent-mistral"],
    }
    assert (body["decision"], body["agentResponse"]["from"]) == ("reject", "manager")
    assert "3 for, 1 against" in text_of(crew.ollama.chats[-1])


def refusing_overflow(chat):
    too_long = len(text_of(chat)) > 4096 * 4
    return (400, "the input length exceeds the context length") if too_long else "ACCEPT."


async def test_an_oversized_message_leaves_its_thread_as_it_was(crew):
    crew.ollama.default = refusing_overflow
    for number in range(3):
        await crew.send(f"Decision {number}. " + "Because. " * 30, threadId="t")
    assert (await crew.send("word " * 5000, threadId="t")).status_code == 413
    reply = (await crew.send(threadId="t")).json()["agentResponse"]
    assert reply["content"] == "ACCEPT."
    assert all(f"Decision {number}" in text_of(crew.ollama.chats[-1]) for number in range(3))


async def test_every_voter_sees_the_proposal_or_it_is_refused(crew):
    assert (await crew.send("word " * 3000, to="team", performative="propose")).status_code == 413
    crew.ollama.default = lambda _: "ACCEPT. " + "Reason. " * 200
    await crew.send(threadId="t")
    await crew.send("word " * 1000 + "PELICAN", to="team", performative="propose", threadId="t")
    votes = [
        text_of(chat) for chat in crew.ollama.chats if "ACCEPT or REJECT" in chat["messages"][-1]["content"]
    ]
    assert ["PELICAN" in prompt for prompt in votes] == [True] * 5


async def test_a_withheld_ruling_is_no_decision(crew):
    crew.ollama.say(*["ACCEPT."] * 4, f"ACCEPT. {RUDE}")
    body = (await crew.send("Use SQLite.", to="team", performative="propose")).json()
    assert (body["flagged"], "decision" in body, body["agentResponse"]["to"]) == (True, False, "user")


async def test_a_message_that_is_flagged_only_when_sent_again_is_hidden_everywhere(crew):
    crew.ollama.say((500, "crashed"))
    await crew.send("A walrus.", id="a", threadId="t")
    await crew.get("/threads")
    (crew.home / "policy.toml").write_text('[words]\nblock = ["walrus"]')
    await crew.restart("manager")
    assert (await crew.send("A walrus.", id="a")).status_code == 400
    for path in ("/log", "/threads", "/threads?q=walrus", "/threads/t"):
        assert "walrus" not in (await crew.get(path)).text
