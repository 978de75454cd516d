from tests.crew import RUDE


def files_with(home, word):
    found = (
        path for path in home.rglob("*") if path.is_file() and word.encode() in path.read_bytes().lower()
    )
    return {str(path.relative_to(home)) for path in found}


async def test_a_deleted_thread_is_in_no_file(crew):
    from tests.crew import message

    crew.ollama.default = lambda request: "The pelican is noted."
    await crew.send("A pelican", threadId="t", summary=True)
    await crew.send(f"Pelican {RUDE}", threadId="t", sender="agent-phi3")
    await crew.post("/message", message("Pelican again", threadId="t"), at="agent-qwen")
    await crew.post("/threads/t/transcript")
    await crew.get("/threads?q=pelican")
    assert (await crew.get("/backup")).content.startswith(b"SQLite")
    assert (await crew.call("DELETE", "/threads/t")).json()["messages"] == 6
    assert files_with(crew.home, "pelican") == set()
    assert await crew.warnings("agent-phi3") == 1
