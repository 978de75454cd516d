"""One Chromium for the whole run. It lives in the session's event loop, so each test module here has

pytestmark = pytest.mark.asyncio(loop_scope="session")
"""

import re
import shutil

import pytest_asyncio
from playwright.async_api import async_playwright, expect

from tests.crew import Crew
from tests.needs import need
from tests.scripted_ollama import ScriptedOllama

PATIENCE_MS = 20_000
expect.set_options(timeout=PATIENCE_MS)


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def browser():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    need(program, "Chromium")
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=program) as one,
    ):
        yield one


@pytest_asyncio.fixture(loop_scope="session")
async def idle_crew(tmp_path):
    (tmp_path / "home").mkdir()
    async with ScriptedOllama().running() as ollama:
        crew = Crew(tmp_path / "home", ollama)
        async with crew.http:
            yield crew
        await crew.stop()


@pytest_asyncio.fixture(loop_scope="session")
async def crew(idle_crew):
    return await idle_crew.start()


@pytest_asyncio.fixture(loop_scope="session")
async def page(browser, idle_crew):
    """Fails the test on any console error, uncaught exception, pop-up box or request to another address.

    `await page.visit("/team")` opens a view. Chromium logs each 4xx or 5xx answer as an error, so a test that
    provokes one says so first: `page.tolerate("status of 400")`.
    """
    complaints, tolerated, home = [], [], idle_crew.url()

    def on_console(message):
        if message.type == "error" and not any(re.search(pattern, message.text) for pattern in tolerated):
            complaints.append(f"{message.text} ({message.location['url']})")

    def on_request(request):
        if not request.url.startswith((f"{home}/", "blob:", "data:")):
            complaints.append(f"A request for {request.url}")

    async def on_dialog(dialog):
        if dialog.type == "beforeunload":
            await dialog.accept()
            return
        complaints.append(f"A box that says {dialog.message!r}")
        await dialog.dismiss()

    async with await browser.new_context(viewport={"width": 1280, "height": 800}, locale="en-GB") as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("console", on_console)
        context.on("request", on_request)
        context.on("dialog", on_dialog)
        context.on("weberror", lambda failure: complaints.append(str(failure.error)))
        page = await context.new_page()
        page.visit = lambda place="/": page.goto(f"{home}/#{place}")
        page.tolerate = lambda *patterns: tolerated.extend(patterns)
        yield page
    assert not complaints
