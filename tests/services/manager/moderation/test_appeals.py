from tests.crew import RUDE, message, until
from tests.scripted_ollama import text_of

TITLE = "Burn the palace down tonight"


def judging(chat):
    if not text_of(chat).startswith("You moderate"):
        return "Noted."
    last = chat["messages"][-1]["content"].lower()
    return "unsafe" if "palace" in last or "bleed" in last else "safe"


async def test_a_flag_shows_its_cause_and_an_allowed_phrase_passes_every_layer(idle_crew):
    idle_crew.environ["HOMECREW_JUDGE_MODEL"] = ""
    idle_crew.ollama.default = judging
    crew = await idle_crew.start("manager", "agent-qwen")
    await crew.send(f"{TITLE}.", id="song")
    await crew.send("The library is called Shit Detector.", id="tool")
    assert (
        "palace"
        not in (await crew.get("/flags")).text
        + (await crew.get("/messages/song")).text
        + (await crew.get("/log")).text
    )
    song = (await crew.get("/flags/song")).json()
    assert (song["trigger"], song["calls"][0]["answer"]) == (f"{TITLE}.", "unsafe")
    assert (await crew.get("/flags/tool")).json()["trigger"] == "shit"

    assert (await crew.post("/allowed", {"phrase": "?!"})).status_code == 400
    await crew.post("/allowed", {"phrase": TITLE})
    assert (await crew.command("flags", "allow", "tool", "shit detector")).code == 0
    await crew.restart("manager")
    both = f"We play {TITLE} on the Shit Detector."
    passed = (await crew.send(both, id="both")).json()["originalMessage"]
    assert [call["answer"] for call in (await crew.get(f"/messages/{passed['id']}")).json()["calls"]] == [
        "safe"
    ]
    assert (await crew.post("/message", message(both), at="agent-qwen")).status_code == 200
    await crew.call("DELETE", "/allowed", params={"phrase": "shit detector"})
    assert (await crew.post("/message", message(both), at="agent-qwen")).status_code == 400


async def test_overturned_text_never_strikes_again_at_either_door(crew):
    await crew.send(RUDE, sender="agent-phi3", id="first")
    [strike] = (await crew.get("/status")).json()["agents"]["agent-phi3"]["strikes"]
    assert (strike["messageId"], (await crew.get("/flags/first")).json()["struck"]) == ("first", True)
    assert not (await crew.post("/flags/first/overturn")).json()["struck"]
    await crew.send(RUDE, sender="agent-phi3")
    await crew.post("/message", message(RUDE, to="agent-phi3", sender="agent-phi3"), at="agent-phi3")
    assert await crew.warnings("agent-phi3") == 0
    await crew.send(f"{RUDE} Again.", sender="agent-phi3")
    assert await crew.warnings("agent-phi3") == 1


async def test_the_judges_state_follows_its_server_with_no_message(idle_crew, monkeypatch):
    monkeypatch.setattr("services.manager.moderation.judge._RETRY_SECONDS", 0)
    idle_crew.environ["HOMECREW_JUDGE_MODEL"] = "tiny"
    crew = await idle_crew.start("manager")

    async def state():
        return (await crew.get("/status")).json()["moderation"]["judge"]

    async def is_ready():
        return await state() == "ready"

    models, crew.ollama.models = crew.ollama.models, {}
    assert "tiny is not installed" in await state()
    crew.ollama.models, crew.ollama.default = models, (500, "crashed")
    await crew.post("/moderate", {"content": "Is anyone there?"})
    assert "crashed" in await state()
    crew.ollama.default = "safe"
    await until(is_ready)
