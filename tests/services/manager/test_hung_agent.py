import asyncio
import signal
import socket

from services.manager import link
from shared.models.choice import RoleModel
from tests.crew import until


async def test_status_waits_for_a_slow_model_server_but_not_for_a_hung_agent(idle_crew, monkeypatch):
    async def slow(self):
        return await asyncio.sleep(0.5, ("tiny", "It is slow."))

    monkeypatch.setattr(link, "QUICK_SECONDS", 600)
    crew = await idle_crew.start("manager", "agent-qwen")
    with monkeypatch.context() as patch:
        patch.setattr(RoleModel, "status", slow)
        assert (await crew.get("/status")).json()["agents"]["agent-qwen"]["modelError"] == "It is slow."
    await crew.stop("agent-qwen")
    with socket.create_server(("127.0.0.1", int(crew.environ["AGENT_QWEN_PORT"]))):
        for _ in range(2):
            assert "went silent" in (await crew.get("/status")).json()["agents"]["agent-qwen"]["error"]


async def test_a_hung_agent_holds_up_neither_the_others_nor_the_status(idle_crew):
    # Different models on one server take turns, so a turn that is never given up would stop the other.
    idle_crew.ollama.models["other:latest"] = {}
    idle_crew.environ |= {"QWEN_MODEL": "tiny", "PHI3_MODEL": "other", "HOMECREW_QUEUE": "4"}
    crew = await idle_crew.start("manager", "agent-phi3")

    async def qwen_is(status):
        return (await crew.get("/status")).json()["agents"]["agent-qwen"]["status"] == status

    async def has_stored(count):
        return len(await crew.events("message")) >= count

    async with crew.process("serve", "agent-qwen") as qwen:
        await until(lambda: qwen_is("online"), 60)
        await crew.send()
        qwen.send_signal(signal.SIGSTOP)
        try:
            waiting = [asyncio.create_task(crew.send()) for _ in range(2)]
            await until(lambda: has_stored(4))
            assert (await crew.send(to="agent-phi3")).status_code == 200
            assert await qwen_is("offline")
            assert (await crew.send()).status_code == 504  # Half of the queue stays free for the others.
            assert not any(task.done() for task in waiting)
        finally:
            qwen.send_signal(signal.SIGCONT)
        assert [(await task).status_code for task in waiting] == [200, 200]
        assert await qwen_is("online")
