import asyncio
import re

import pytest
from playwright.async_api import expect

from services.manager.dashboard.routes import STATIC
from tests.crew import RUDE

pytestmark = pytest.mark.asyncio(loop_scope="session")
AWAY = ("ERR_CONNECTION_(REFUSED|RESET)", "ERR_EMPTY_RESPONSE", "ERR_INCOMPLETE_CHUNKED_ENCODING")
HEAR_EVENTS = """async () => {
    globalThis.heard = [];
    (await import("/dashboard/core/events.js")).onEvent((event) => heard.push(event.id));
}"""
SET_HIDDEN = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


async def test_the_page_opens_without_the_token_and_asks_for_it(idle_crew, page):
    idle_crew.environ["HOMECREW_TOKEN"] = token = "a-long-enough-token-for-a-test"
    crew = await idle_crew.start()
    await crew.send("A private plan.", threadId="t")
    page.tolerate("status of 401")
    await page.visit("/conversations/t")
    await page.get_by_label("Token").fill("wrong")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("did not accept")
    assert "private" not in await page.content()

    await page.get_by_label("Token").fill(token)
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("log")).to_contain_text("A private plan.")
    await page.reload()
    await page.get_by_role("button", name="Export").click()
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Markdown").click()
    assert "A private plan." in (await (await download.value).path()).read_text()


async def test_only_the_pages_own_files_are_open(idle_crew):
    idle_crew.environ["HOMECREW_TOKEN"] = "a-long-enough-token-for-a-test"
    crew = await idle_crew.start("manager")
    for path in ("/", "/dashboard/main.js"):
        answer = await crew.get(path, headers={})
        assert answer.status_code == 200
        assert "default-src 'none'" in answer.headers["content-security-policy"]
        assert (await crew.get(path, headers={"Origin": "null"})).status_code == 403
    assert (await crew.get("/dashboard/%2e%2e/routes.py", headers={})).status_code == 404
    assert (await crew.get("/events?live=true", headers={})).status_code == 401


async def test_each_shipped_library_has_its_licence_and_its_version():
    listed = (STATIC / "vendor/README.md").read_text()
    for folder in (STATIC / "vendor").glob("*/"):
        if folder.is_dir():
            assert (folder / "LICENSE").stat().st_size > 500
            for script in folder.glob("*js"):
                assert re.search(rf"\| \d+\.\d+\.\d+ \|.*/{re.escape(script.name)}`", listed)


async def test_no_event_is_lost_or_doubled_over_restarts_and_in_a_hidden_tab(crew, page):
    page.tolerate(*AWAY)
    await page.visit("/conversations/t")
    await expect(page.get_by_text("Nothing is in this thread")).to_be_visible()
    await page.evaluate(HEAR_EVENTS)

    # The first restart comes before any event, so the page has no event's id to resume from.
    for text in ("One.", "Two."):
        await crew.stop("manager")
        await expect(page.get_by_text("The manager is away")).to_be_visible()
        await page.evaluate(SET_HIDDEN, True)
        await crew.start("manager")
        await crew.send(text, threadId="t")
        await page.evaluate(SET_HIDDEN, False)
        await expect(page.get_by_role("log")).to_contain_text(text)
    async with page.expect_event("requestfailed", lambda request: "/events" in request.url):
        await page.evaluate(SET_HIDDEN, True)
    await crew.send("Three.", threadId="t")
    await page.evaluate(SET_HIDDEN, False)

    said = [text for asked in ("One.", "Two.", "Three.") for text in (asked, "That sounds fine.")]
    await expect(page.locator(".message .body")).to_have_text(said)
    await expect(page.get_by_text("The manager is away")).to_be_hidden()
    assert await page.evaluate("heard") == [event["id"] for event in await crew.events()]

    await crew.stop("manager")
    await expect(page.get_by_text("The manager is away")).to_be_visible()
    await page.get_by_role("link", name="Moderation").click()
    await crew.start("manager")
    await expect(page.get_by_text("Nothing is flagged")).to_be_visible()


async def test_an_idle_page_only_asks_for_the_status_and_so_notices_an_outage(crew, page):
    await page.clock.install()
    await page.visit()
    await expect(page.get_by_text("Nothing has been said yet")).to_be_visible()
    await page.clock.run_for(1000)
    assert await page.evaluate("document.getAnimations().length") == 0
    asked = set()
    page.on("request", lambda request: asked.add(request.url))
    await crew.stop("agent-phi3")
    await page.clock.run_for(6000)
    await expect(page.get_by_text("DeployMaster is offline")).to_be_visible()
    assert asked == {f"{crew.url()}/status"}


async def test_every_view_fits_a_phone_and_the_theme_is_remembered(crew, page):
    crew.ollama.say(f"{'x' * 300}\n\n```\n{'y' * 300}\n```\n\n|{'wide|' * 30}\n|{'-|' * 30}")
    await asyncio.gather(crew.send("z" * 300, threadId="t"), crew.send(RUDE, sender="agent-phi3"))
    await page.set_viewport_size({"width": 360, "height": 640})
    for place, part in {
        "/team": ".latest a",
        "/conversations": ".threads li",
        "/conversations/new": ".composer",
        "/conversations/t": ".prose table",
        "/conversations/t?tab=flow": ".flow li",
        "/moderation": ".flag",
    }.items():
        await page.visit(place)
        await expect(page.locator(part).first).to_be_visible()
        too_wide = "(all) => all.filter((one) => one.scrollWidth > one.clientWidth).length"
        assert await page.locator("html, main, .scroller").evaluate_all(too_wide) == 0, place

    await page.get_by_role("button", name="Switch between light and dark").click()
    await page.reload()
    await expect(page.locator("body")).to_have_css("background-color", "rgb(19, 21, 23)")
