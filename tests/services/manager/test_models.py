from shared.personas import load_team


async def running(crew):
    status = (await crew.get("/status")).json()
    return [member["model"] for member in (status["manager"], status["agents"]["agent-qwen"])]


async def test_a_pick_holds_at_once_and_after_a_restart_until_the_setting_changes(idle_crew, tmp_path):
    idle_crew.ollama.models |= {"other:latest": {}, "vectors:latest": {"capabilities": ["embedding"]}}
    idle_crew.environ |= {"HOMECREW_MODEL": "tiny", "HOMECREW_CACHE": str(tmp_path / "cache")}
    crew = await idle_crew.start("manager", "agent-qwen")
    await crew.send()
    for choice, status in (
        ({"model": "absent"}, 404),
        ({"model": "vectors"}, 400),
        ({"model": "./near.gguf", "download": True}, 403),
        ({"model": "other", "members": "nobody"}, 404),
        ({"model": "other", "members": "navigator"}, 200),
    ):
        assert (await crew.call("PUT", "/models", json=choice)).status_code == status
    assert (await crew.send()).json()["agentResponse"]["metadata"]["model"] == "other:latest"
    await crew.restart()
    assert await running(crew) == ["tiny:latest", "other:latest"]
    crew.environ["QWEN_MODEL"] = "third"
    assert load_team(crew.settings).member("navigator").chosen_model == "third"
    del crew.environ["QWEN_MODEL"]

    await crew.call("PUT", "/models", json={})
    assert await running(crew) == ["tiny:latest"] * 2
    ran = await crew.command("models", "use", "absent", "--yes")
    assert (ran.code, "file does not exist" in ran.err) == (1, True)
    assert await running(crew) == ["tiny:latest"] * 2
