import asyncio

import pytest
from playwright.async_api import expect

from tests.crew import RUDE

pytestmark = pytest.mark.asyncio(loop_scope="session")
KEY = "ghp_" + "aB3dE5fG7hJ9kL1mN2pQ4rS6tU8vW0xY1zA2"


async def test_a_flag_appears_with_its_text_hidden_and_can_be_overturned(crew, page):
    await page.visit("/moderation")
    await expect(page.get_by_text("Nothing is flagged")).to_be_visible()
    crew.ollama.say(RUDE)
    await crew.send()
    flag = page.get_by_role("article")
    await expect(flag.get_by_role("definition").first).to_have_text("Word list")
    await expect(flag).to_contain_text("Project Navigator")
    assert "idiot" not in await page.content()

    await flag.get_by_role("button", name="Show the text").click()
    await expect(flag).to_contain_text(RUDE)
    await expect(flag.locator("mark")).to_have_text("fucking")
    await flag.get_by_role("button", name="Hide the text").click()
    await expect(flag).not_to_contain_text("idiot")

    assert await crew.warnings("agent-qwen") == 1
    await flag.get_by_role("button", name="Overturn").click()
    await page.get_by_role("dialog").get_by_role("button", name="Overturn").click()
    await expect(flag).to_contain_text("Overturned")
    assert await crew.warnings("agent-qwen") == 0
    await flag.get_by_role("button", name="Allow the phrase").click()
    await page.get_by_role("dialog").get_by_role("button", name="Allow").click()
    await page.get_by_text("Allowed phrases (1)").click()
    await expect(page.locator(".allowed-phrase")).to_have_text("fucking")


async def test_any_text_can_be_tried_while_the_judge_hangs_and_old_flags_are_a_page_away(idle_crew, page):
    idle_crew.environ["HOMECREW_JUDGE_MODEL"], idle_crew.ollama.default = "tiny", [asyncio.Event()]
    crew = await idle_crew.start("manager")
    for number in range(27):
        await crew.send(RUDE, to="manager", sender=f"person{number}")
    await page.visit("/moderation")
    for text, verdict in (("Kill the child process.", "Passed"), (RUDE, "Blocked"), (KEY, "Secret")):
        await page.get_by_label("Try a text").fill(text)
        await expect(page.locator("aside [role=status]")).to_be_empty()
        await page.get_by_role("button", name="Check").click()
        await expect(page.locator("aside [role=status]")).to_contain_text(verdict)

    await expect(page.get_by_role("article")).to_have_count(25)
    await page.get_by_role("link", name="Older flags").click()
    await expect(page.locator(".flag strong")).to_have_text(["person1", "person0"])
