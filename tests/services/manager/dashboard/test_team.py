import asyncio

import pytest
from playwright.async_api import expect

from shared.downloads import downloading
from tests.crew import free_ports
from tests.scripted_ollama import ScriptedOllama, chunk, last_chunk

pytestmark = pytest.mark.asyncio(loop_scope="session")


def card(page, name):
    return page.get_by_role("article", name=name)


async def test_a_card_follows_its_agent_from_waiting_to_writing_to_idle_to_a_new_model(
    idle_crew, page, tmp_path
):
    idle_crew.environ |= {"HOMECREW_PARALLEL": "1", "HOMECREW_CACHE": str(tmp_path / "cache")}
    crew, gate = await idle_crew.start(), asyncio.Event()
    await page.visit()
    first, second = card(page, "CodeCrafter"), card(page, "DeployMaster")
    await expect(first).to_contain_text("tiny:latest")
    await expect(first).to_contain_text("Idle")

    crew.ollama.say([gate, chunk("Done."), last_chunk(eval_count=30, eval_duration=2 * 10**9)])
    writing = asyncio.create_task(crew.send(to="agent-llama3"))
    await expect(first).to_contain_text("Writing")
    waiting = asyncio.create_task(crew.send("What next?", to="agent-phi3"))
    await expect(second).to_contain_text("Waiting")
    gate.set()
    await asyncio.gather(writing, waiting)
    await expect(second).to_contain_text("Idle")
    await expect(first).to_contain_text("15 tokens/s")

    crew.ollama.library["big:latest"] = arrived = asyncio.Event()
    await first.get_by_role("button", name="Model").click()
    await page.get_by_label("Download another").check()
    await page.get_by_label("Its name").fill("big:latest")
    await page.get_by_role("button", name="Download and use").click()
    await expect(page.locator(".notice")).to_contain_text("4 MB of 8 MB")
    arrived.set()
    await expect(first).to_contain_text("big:latest")
    await expect(page.locator(".notice")).to_have_count(0)
    await page.get_by_role("link", name="What next?").click()
    await expect(page.get_by_role("log")).to_contain_text("That sounds fine.")


async def test_three_warnings_shut_an_agent_down_until_it_is_reinstated(crew, page):
    await page.visit()
    agent = card(page, "CodeCrafter")
    for strike in (1, 2, 3):
        await agent.get_by_role("button", name="Warn").click()
        await expect(page.get_by_role("dialog")).to_contain_text(f"strike {strike} of 3")
        await page.keyboard.type(f"Reason {strike}\n")
        await expect(page.get_by_role("dialog")).to_be_hidden()
        await expect(agent).to_contain_text(f"{strike} of 3")
    await expect(agent).to_contain_text("Shut down")
    await expect(agent.get_by_role("listitem")).to_contain_text(["Reason 1", "Reason 2", "Reason 3"])
    await expect(page.locator(".toast")).to_contain_text("CodeCrafter is shut down")
    assert [event["data"]["reason"] for event in await crew.events("warning")][-1] == "Reason 3"

    await agent.get_by_role("button", name="Reinstate").click()
    await expect(agent).to_contain_text("Idle")
    assert await crew.warnings("agent-llama3") == 0

    await crew.post("/agents/agent-llama3/warning")
    await agent.get_by_role("button", name="Clear strikes").click()
    await page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    await agent.get_by_role("button", name="Warn").click()
    for _ in range(2):
        await crew.post("/agents/agent-llama3/warning")
    await expect(agent).to_contain_text("Shut down")
    await expect(page.get_by_role("dialog")).to_be_hidden()


async def test_each_trouble_says_what_to_do_and_goes_by_itself(idle_crew, page, tmp_path):
    [port] = free_ports(1)
    idle_crew.environ |= {"OLLAMA_HOST": f"127.0.0.1:{port}", "HOMECREW_CACHE": str(tmp_path / "cache")}
    crew = await idle_crew.start()
    await page.visit()
    notices, again = page.locator(".notice"), page.get_by_role("button", name="Check again")
    await expect(notices).to_contain_text(f"127.0.0.1:{port}")

    async with ScriptedOllama().running(port) as ollama:
        models, ollama.models = ollama.models, {}
        await again.click()
        await expect(notices.locator("code")).to_have_text("homecrew models setup")
        with downloading(tmp_path / "cache"):
            await again.click()
            await expect(notices).to_contain_text("A model is being downloaded")
            ollama.models = models
        await expect(notices).to_have_count(0)

        await crew.stop("agent-phi3")
        await card(page, "DeployMaster").get_by_role("link", name="Message").click()
        await page.get_by_role("textbox", name="Message").fill("Are you there?")
        await page.keyboard.press("Enter")
        await expect(notices.locator("code")).to_have_text("homecrew serve agent-phi3")
        await expect(page.get_by_role("link", name="Needs attention")).to_be_visible()
        await crew.start("agent-phi3")
        await page.get_by_role("button", name="Try again").click()
        await expect(page.locator(".message .body")).to_have_text(["Are you there?", "That sounds fine."])
