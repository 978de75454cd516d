import asyncio
import json

import pytest
from playwright.async_api import expect

from tests.crew import RUDE, until
from tests.scripted_ollama import chunk, last_chunk, text_of

pytestmark = pytest.mark.asyncio(loop_scope="session")


def box(page):
    return page.get_by_role("textbox", name="Message")


def bodies(page):
    return page.get_by_role("log").locator(".message .body")


async def say(page, text):
    await box(page).fill(text)
    await box(page).press("Enter")


async def test_a_reply_appears_as_it_is_written_and_opens_to_its_prompt(crew, page):
    gate = asyncio.Event()
    crew.ollama.say(
        [chunk("Use **tiles**. Keep"), gate, chunk(" them:\n```python\nimport os\n```"), last_chunk()]
    )
    await page.visit("/conversations")
    await page.get_by_label("To", exact=True).select_option(label="CodeCrafter")
    await say(page, "How do we store maps?")
    await expect(page.locator(".draft .markdown")).to_have_text("Use tiles.")
    await expect(box(page)).to_be_focused()
    gate.set()

    reply = page.get_by_role("log").get_by_role("article").nth(1)
    await expect(reply.locator("header")).to_contain_text("CodeCrafterto yourespond")
    await expect(reply.locator(".hljs-keyword")).to_have_text("import")
    await expect(page.get_by_role("article")).to_have_count(2)
    await expect(page.get_by_role("navigation", name="Threads")).to_contain_text("How do we store maps?")

    await reply.get_by_role("button", name="Details").click()
    details = page.get_by_role("dialog")
    await expect(details).to_contain_text("Prompt tokens10Reply tokens5Time")
    await expect(details).to_contain_text("Passed")
    sent = [turn["content"] for turn in crew.ollama.chats[0]["messages"]]
    assert await details.locator(".prompt pre").all_text_contents() == sent
    await page.keyboard.press("Escape")
    await expect(reply.get_by_role("button", name="Details")).to_be_focused()


async def test_a_proposal_gets_votes_a_picture_a_summary_and_an_export(crew, page):
    crew.ollama.say(
        "ACCEPT fine.", "REJECT too slow.", "ACCEPT yes.", "ACCEPT good.", "ACCEPT it is.", "We agreed."
    )
    await page.visit("/conversations/new")
    await page.get_by_label("Kind").select_option(label="Proposal")
    await say(page, "Let us use SQLite.")
    kinds = ["propose", "accept", "reject", "accept", "accept", "accept"]
    await expect(page.get_by_role("log").locator(".badge")).to_have_text(kinds)
    await expect(page.locator(".note")).to_have_text("Votes: 3 for, 1 against.")

    await page.get_by_role("button", name="Sum up").click()
    await expect(bodies(page).last).to_have_text("We agreed.")
    await page.get_by_role("button", name="Export").click()
    async with page.expect_download() as download:
        await page.get_by_role("button", name="JSON").click()
    assert (
        json.loads((await (await download.value).path()).read_text())["messages"][-1]["content"]
        == "We agreed."
    )

    await page.get_by_role("tab", name="Messages").press("ArrowRight")
    await expect(page.locator(".flow li").first.locator(".head")).to_have_count(5)
    await page.get_by_role("button", name="CodeCrafter to You: reject").click()
    await expect(page.get_by_role("dialog")).to_contain_text("too slow")


async def test_a_discussion_outlives_a_reload_and_can_be_stepped_into_and_stopped(crew, page):
    gate = asyncio.Event()
    crew.ollama.say([chunk("The brief. "), gate, last_chunk()], [chunk("A plan. "), 60])
    await page.visit("/conversations/new")
    await box(page).fill("a hiking app")
    await page.get_by_role("button", name="Discuss").dblclick(delay=150)
    await expect(page.locator(".draft")).to_contain_text("The brief.")
    await page.reload()
    await expect(page.locator(".draft")).to_contain_text("The brief.")

    async with page.expect_request("**/remarks"):
        await say(page, "It must work offline.")
    await expect(page.locator(".pending")).to_contain_text("It must work offline.")
    await crew.get("/status")  # By its answer the remark is waiting for the floor.
    gate.set()
    await expect(page.locator(".draft")).to_contain_text("A plan.")
    assert "It must work offline." in text_of(crew.ollama.chats[1])

    await page.get_by_role("button", name="Stop").click()
    await expect(page.get_by_role("log")).to_contain_text("The discussion was stopped.")
    await expect(bodies(page)).to_have_text(
        ["a hiking app", "The brief.", "It must work offline.", "A plan."]
    )
    await expect(page.locator(".draft, .pending")).to_have_count(0)
    assert await until(crew.ollama.abandoned.is_set)
    crew.ollama.say([chunk("The plan again. "), 60])
    await page.get_by_role("button", name="Continue the discussion").click()
    await expect(page.locator(".draft")).to_contain_text("The plan again.")


async def test_a_reply_can_be_stopped_and_a_refused_text_is_given_back(crew, page):
    page.tolerate("status of 400")
    crew.ollama.say([chunk("Well. "), 60])
    await page.visit("/conversations/new?to=agent-qwen")
    await say(page, "Think hard.")
    await expect(page.locator(".draft")).to_contain_text("Well.")
    await page.get_by_role("button", name="Stop").click()
    assert await until(crew.ollama.abandoned.is_set)
    await expect(page.get_by_role("log")).to_contain_text("Project Navigator was interrupted.")
    await expect(box(page)).to_have_value("")

    await say(page, RUDE)
    await expect(page.get_by_role("alert")).to_contain_text("Moderation refused the message")
    await page.reload()
    await expect(box(page)).to_have_value(RUDE)
    await expect(page.get_by_role("log")).to_contain_text("Blocked.")
    await expect(page.get_by_role("log")).not_to_contain_text("idiot")


async def test_a_thread_is_found_by_keyboard_and_deleted(crew, page):
    await crew.send("Where do the offline maps go?", threadId="maps")
    await crew.send("Who writes the tests?")
    await page.visit("/conversations")
    threads = page.get_by_role("navigation", name="Threads").get_by_role("listitem")
    await expect(threads).to_have_count(2)
    await page.keyboard.type("/map")
    await expect(threads.locator("mark")).to_have_text(["maps"])
    await page.keyboard.press("ArrowDown")
    await page.keyboard.press("Enter")
    await expect(bodies(page).first).to_have_text("Where do the offline maps go?")
    assert await page.evaluate("CSS.highlights.get('found').size") == 1

    await page.get_by_role("button", name="Delete").click()
    await page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    await expect(threads).to_contain_text(["Who writes the tests?"])
    await expect(threads).to_have_count(1)
    assert (await crew.get("/threads/maps")).status_code == 404


async def test_long_threads_and_lists_come_in_pages(crew, page):
    await asyncio.gather(*(crew.send(f"Thread {number}.") for number in range(52)))
    await crew.send("The start.", threadId="long")
    for number in range(40):
        await crew.post("/threads/long/remarks", {"content": f"Remark {number}."})
    await page.visit("/conversations/long")
    await expect(bodies(page)).to_have_count(30)
    await expect(bodies(page).last).to_be_in_viewport()
    await page.get_by_role("button", name="Show earlier messages").click()
    await expect(bodies(page)).to_have_count(42)
    await expect(page.get_by_text("Remark 10.")).to_be_in_viewport()

    await page.get_by_role("button", name="Older").click()
    threads = page.get_by_role("navigation", name="Threads").get_by_role("listitem")
    await expect(threads).to_have_count(3)

    await page.get_by_role("link", name="New", exact=True).click()
    await page.get_by_role("searchbox").fill("start")
    await threads.filter(has=page.locator("mark")).click()
    await expect(bodies(page).filter(has_text="The start.")).to_be_in_viewport()


async def test_a_message_to_the_team_is_tried_again_for_whoever_failed(crew, page):
    crew.ollama.say("One.", "Two.", (500, "crashed"), "Four.", "Three.")
    await page.visit("/conversations/new")
    await say(page, "Count.")
    await page.get_by_role("button", name="Try again").click()
    await expect(bodies(page)).to_have_text(["Count.", "One.", "Two.", "Four.", "Three."])

    standing = page.locator("[role=log] > .message .body")
    crew.ollama.say("1. Run C:\\me\\.env\n   ```sh\n   make\n   ```")
    await page.get_by_role("button", name="Regenerate").click()
    await expect(standing.last).to_contain_text("Run C:\\me\\.env")
    await expect(standing.last.locator("li").get_by_role("button", name="Copy")).to_be_visible()
    await expect(standing).to_have_count(5)
    await page.get_by_role("button", name="Edit").click()
    await expect(box(page)).to_have_value("Count.")
    await say(page, r"Read *C:\Users\me\.env*")
    await expect(standing).to_have_text([r"Read *C:\Users\me\.env*", *["That sounds fine."] * 4])


async def test_a_queued_message_outlasts_a_reload_and_a_reader_keeps_their_place(crew, page):
    lines, gates = "A line.\n\n" * 60, [asyncio.Event(), asyncio.Event()]
    crew.ollama.say([chunk(lines), gates[0], chunk(lines + "The end.\n"), gates[1], last_chunk()])
    await page.visit("/conversations/t")
    await expect(box(page)).to_be_visible()
    talking = asyncio.create_task(crew.send(threadId="t"))
    line = page.get_by_text("A line.").nth(20)
    await line.scroll_into_view_if_needed()
    await page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")
    before = await line.bounding_box()
    gates[0].set()
    await expect(page.get_by_text("The end.")).to_be_attached()
    await page.evaluate("new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))")
    assert await line.bounding_box() == pytest.approx(before, abs=1)

    await say(page, "And 地图 in C++?")
    await expect(page.locator(".pending")).to_contain_text("And 地图")
    await page.reload()
    await expect(page.locator(".pending")).to_contain_text("And 地图")
    gates[1].set()
    await talking
    await expect(bodies(page).filter(has_text="And 地图")).to_have_count(1)
    await page.get_by_role("searchbox").fill("c++ 地图")
    await expect(page.locator(".threads mark")).to_have_text(["地图", "C++"])
