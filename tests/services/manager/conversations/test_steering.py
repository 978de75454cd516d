import asyncio

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from services.manager.conversations.export import as_markdown
from shared.messages import Message
from shared.personas import load_team
from shared.settings import Settings
from tests.crew import RUDE, message, until
from tests.scripted_ollama import chunk, last_chunk, text_of

KEY = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"


async def standing(crew, thread_id):
    said = (await crew.get(f"/threads/{thread_id}")).json()["messages"]
    return [one["content"] for one in said if not (one.get("cue") or one["metadata"].get("replaced"))]


async def test_a_failure_is_tried_again_a_reply_regenerated_and_a_message_edited(crew):
    crew.ollama.say((500, "crashed"), "First.", "Second.", "Third.")
    assert (await crew.send(f"Keep {KEY} safe.", id="m", threadId="t")).status_code == 502
    [stored] = await standing(crew, "t")
    first = (await crew.send(stored, id="m")).json()["agentResponse"]
    for _ in range(2):
        again = await crew.post(f"/messages/{first['id']}/retry")
        assert again.json()["agentResponse"]["content"] == "Second."
    assert "First." not in text_of(crew.ollama.chats[-1])

    assert (await crew.post(f"/messages/{first['id']}/edit", {"content": "Lies."})).status_code == 400
    assert (await crew.post("/messages/m/edit", {"content": RUDE})).json()["flagged"]
    assert (await standing(crew, "t"))[:2] == [stored, "Second."]
    await crew.stop("agent-qwen")
    assert (await crew.post("/messages/m/edit", {"content": "Lose it."})).status_code == 503
    assert (await standing(crew, "t"))[:2] == [stored, "Second."]
    await crew.start("agent-qwen")
    await crew.post("/messages/m/edit", {"content": "Lose it."})
    assert await standing(crew, "t") == ["Lose it.", "Third."]
    assert "safe" not in text_of(crew.ollama.chats[-1])
    assert (await crew.post("/messages/m/retry")).status_code == 409
    assert (await crew.command("threads", "retry", "t")).code == 0
    assert await standing(crew, "t") == ["Lose it.", "That sounds fine."]


async def test_an_unreadable_vote_or_ruling_is_no_rejection(crew):
    crew.ollama.say("ACCEPT.", "Hm.", "Hm.", "REJECT.", "ACCEPT.", "Well.", "Well.")
    body = (await crew.send("Skip the tests.", to="team", performative="propose")).json()
    assert (body["votes"]["unclear"], body["votes"]["reject"]) == (["agent-llama3"], ["agent-phi3"])
    assert "2 for, 1 against" in text_of(crew.ollama.chats[-1])
    assert "decision" not in body


async def test_a_discussion_goes_on_after_a_failure_and_answers_a_remark_in_its_last_turn(crew):
    crew.ollama.say("The brief.", "CodeCrafter first.", (500, "crashed"))
    assert (
        await crew.post("/discussions", {"topic": "maps", "turns": 3, "threadId": "t"})
    ).status_code == 502
    gate = asyncio.Event()
    crew.ollama.say([gate, chunk("We build it."), last_chunk()], "Offline, then.")
    talking = asyncio.create_task(crew.post("/discussions", {"threadId": "t", "turns": 1}))
    await until(lambda: len(crew.ollama.chats) == 4)
    assert (await crew.post("/discussions", {"threadId": "t"})).status_code == 409
    remark = asyncio.create_task(crew.post("/threads/t/remarks", {"content": "No network!"}))
    await asyncio.wait([remark], timeout=0.3)
    gate.set()
    await talking
    assert (await standing(crew, "t"))[2:] == [
        "CodeCrafter first.",
        "We build it.",
        "No network!",
        "Offline, then.",
    ]

    await crew.post("/discussions", {"topic": "tiles", "turns": 14, "threadId": "long"})
    said = (await crew.get("/threads/long")).json()["messages"]
    directions = [(one["to"], one["content"]) for one in said if one.get("cue")]
    assert len(set(directions)) == len(directions)


async def test_signs_and_unspaced_scripts_are_found_and_deleted(crew):
    texts = {
        "cpp": "Use C++17.",
        "c": "Use C.",
        "sharp": "C# has count++ too",
        "zh": "用SQLite保存离线地图",
        "ja": "オフラインの地図を保存する",
    }
    for thread_id, text in texts.items():
        await crew.send(text, threadId=thread_id)
    wanted = {
        "C++": ["cpp"],
        "c#": ["sharp"],
        "count too": ["sharp"],
        "c": ["c"],
        "地图": ["zh"],
        "sqlite": ["zh"],
        "ライン 保存": ["ja"],
        "图地": [],
    }
    for words, found in wanted.items():
        assert [
            one["id"] for one in (await crew.get("/threads", params={"q": words})).json()["threads"]
        ] == found
    await crew.call("DELETE", "/threads/zh")
    assert "图".encode() not in crew.settings.record_path.read_bytes()


async def test_a_note_stands_outside_code_that_was_cut_off_and_a_summary_keeps_its_prompt(crew):
    crew.ollama.say([chunk("1. Run:\n   ```sh\n   make"), last_chunk("length")], "In short.")
    reply = (await crew.send(summary=True)).json()["agentResponse"]
    assert "   make\n   ```\n\n[This reply was cut off" in reply["content"]
    [call] = (await crew.get(f"/messages/{reply['id']}")).json()["calls"]
    assert (call["purpose"], call["answer"]) == ("summary", "In short.")
    assert call["prompt"]["turns"] == crew.ollama.chats[-1]["messages"]


_PIECES = [
    "\n",
    "```",
    "~~~",
    "  ",
    "- ",
    "> ",
    "# ",
    "<b>",
    "<!--",
    "![x](y)",
    "[x]: y",
    "[x]",
    "a",
    "`",
    "\\",
    "===",
]


@given(st.lists(st.sampled_from(_PIECES), max_size=12).map("".join))
def test_no_text_reaches_out_of_its_place_in_an_export(text):
    said = Message.model_validate(message(f"x{text}" if not text.strip() else text))
    markdown = as_markdown(load_team(Settings()), "t", [said, said])
    page = MarkdownIt().render(markdown)
    headings = [one for one in MarkdownIt().parse(markdown) if one.type == "heading_open" and one.level == 0]
    assert (len(headings), [tag for tag in ("<b>", "<!--", "<img", "<a ") if tag in page]) == (3, [])
