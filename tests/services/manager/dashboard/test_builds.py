"""The Builds view, from click to result."""

import asyncio
import re
import zipfile

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.building import DOUBLE, RIGHT, USER_TEST, WRONG, Builder, calling, fenced, repository, streamed
from tests.crew import RUDE, until
from tests.scripted_ollama import text_of

pytestmark = pytest.mark.asyncio(loop_scope="session")
TESTS = {"test_mine.py": USER_TEST}
MARKUP = "<img src=/x onerror=alert(1)><script>alert(2)</script>"


@pytest_asyncio.fixture(loop_scope="session")
async def team(crew):
    return await Builder(crew).needs("python")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def outcome(page):
    return page.get_by_role("region", name="Outcome")


async def tab(page, name):
    await page.get_by_role("tab", name=name).click()
    return page.get_by_role("tabpanel")


async def test_a_typed_request_is_followed_live_and_all_that_it_leaves_can_be_read(page, team):
    wrong, go_on = f"print({MARKUP!r})\n{WRONG}", asyncio.Event()
    call = '{"name": "read_file", "arguments": {"path": "test_mine.py"}}'
    team.says(code=[call, fenced(wrong), [go_on, *streamed(fenced(RIGHT))]])
    await page.visit("/builds")
    await page.get_by_role("textbox", name="Request").fill(f"Write double(n) in twice.py. {MARKUP}")
    await page.get_by_label("Project", exact=True).fill("app")
    await page.get_by_text("Your own tests").click()
    upload = {"name": "test_mine.py", "mimeType": "text/plain", "buffer": USER_TEST.encode()}
    await page.get_by_label("Test files").set_input_files(upload)
    await expect(page.get_by_role("region", name="Briefing")).to_contain_text("double(21) == 42")
    await button(page, "Build").click()

    await expect(outcome(page)).to_contain_text("CodeCrafter: Work on the code.")
    steps = page.get_by_role("tabpanel")
    await steps.get_by_text("read_file(test_mine.py)").click()
    await expect(steps).to_contain_text("def test_double")
    await steps.get_by_text("Generate 2").click()
    await expect(steps).to_contain_text("23 == 42")
    await steps.get_by_text("It starts and finishes.").click()
    await expect(steps.get_by_text(MARKUP, exact=True)).to_be_visible()
    await steps.get_by_text("Write the code.").first.click()
    await steps.get_by_text("The exact prompt").click()
    await expect(steps).to_contain_text("You are an expert programmer.")
    go_on.set()
    await expect(outcome(page)).to_contain_text("Your tests pass.This rests on your tests.")
    await expect(outcome(page)).to_contain_text("Rounds2Turns3Tool calls1")
    await expect(page.get_by_role("link", name=re.compile(r"app\s*Verified"))).to_be_visible()

    await expect((await tab(page, "Files")).locator("code")).to_have_text(RIGHT)
    await page.get_by_role("link", name="test_mine.py").click()
    await expect(page.get_by_role("tabpanel").locator("code")).to_have_text(USER_TEST)
    changes = await tab(page, "Changes")
    await changes.get_by_label("Round").select_option("Generate 3")
    await expect(changes.locator("tr.removed")).to_contain_text([MARKUP, "return n + 2"])
    await expect(await tab(page, "Run log")).to_contain_text("Round generate 2")
    async with page.expect_download() as download:
        await button(page, "Download").click()
    with zipfile.ZipFile(await (await download.value).path()) as archive:
        assert archive.read("app/twice.py").decode() == RIGHT


async def test_a_ready_request_is_cancelled_and_resumed_on_a_phone(page, team):
    team.says(code=[[asyncio.Event()], '\n    return "-".join(title.lower().split())'])
    await page.set_viewport_size({"width": 360, "height": 740})
    await page.visit("/builds")
    await expect(page.get_by_role("option", name="slug")).to_be_attached()
    await page.get_by_label("Ready request").select_option("slug")
    await page.get_by_label("Project", exact=True).press("Enter")
    await expect(outcome(page)).to_contain_text("CodeCrafter: Write the code.")
    await until(lambda: team.asked["code"])
    await button(page, "Cancel").click()
    await expect(outcome(page)).to_contain_text("It was cancelled.")
    await button(page, "Resume").click()
    await expect(outcome(page)).to_contain_text("This rests on the examples in the request.")
    assert await page.locator("main").evaluate("main => main.scrollWidth <= main.clientWidth")


async def test_one_phase_runs_alone_with_an_edited_prompt_after_a_word_on_existing_files(page, team):
    team.folder().mkdir(parents=True)
    (team.folder() / "twice.py").write_text(RIGHT)
    team.says(review=["APPROVED. It doubles."])
    await page.visit("/builds")
    phase = await tab(page, "Verify")
    await expect(button(page, "Run Verify alone")).to_be_disabled()
    await page.get_by_role("textbox", name="Request").fill(DOUBLE)
    await page.get_by_label("Project", exact=True).fill("app")
    await expect(page.get_by_text("This may change 1 existing file: twice.py")).to_be_visible()
    await phase.get_by_label("System prompt").fill("You review code sternly.")
    await phase.get_by_label("House rules").fill("No global state.")
    await expect(phase.get_by_role("region", name="Briefing")).to_contain_text("No global state.")
    briefing = await phase.locator("pre").text_content()

    await button(page, "Run Verify alone").click()
    await button(page.get_by_role("dialog"), "Cancel").click()
    assert (await team.crew.get("/builds")).json() == []
    await button(page, "Run Verify alone").click()
    await button(page, "Go ahead").click()
    await expect(outcome(page).get_by_role("listitem").last).to_contain_text("The reviewer approves.")
    assert [text_of(request) for request in team.asked["review"]] == [f"You review code sternly.\n{briefing}"]

    team.says(tests=[fenced(USER_TEST)])
    await button(page, "Next: Tests").click()
    await expect(page.get_by_role("tab", name="Verify (edited)")).to_be_visible()
    await expect((await tab(page, "Tests")).get_by_role("region", name="Briefing")).to_contain_text(DOUBLE)
    await button(page, "Run Tests alone").click()
    await button(page, "Go ahead").click()
    await outcome(page).get_by_text("The team's tests: 1 found, 1 passed").click()
    await expect(outcome(page)).to_contain_text("test_double")
    assert not team.asked["code"]
    await expect(await tab(page, "Compare")).to_contain_text("It doubles.")


async def test_a_second_run_with_another_prompt_and_agent_is_compared_with_the_first(page, idle_crew):
    idle_crew.ollama.models["other:latest"] = {}
    idle_crew.environ |= {"HOMECREW_MODEL": "tiny", "QWEN_MODEL": "other"}
    team = await Builder(await idle_crew.start()).needs("python")
    team.says(code=[fenced(WRONG), fenced(RIGHT)])
    (team.folder() / ".homecrew").mkdir(parents=True)
    (team.folder() / ".homecrew/prompts.toml").write_text('generate = "You are an expert of this house."')
    await team.build(tests=TESTS, rounds=1)
    await page.visit("/builds/app?tab=compare")
    await button(page, "Set up a second run").click()
    await expect(page.get_by_label("Project", exact=True)).to_have_value("app-2")
    await expect(page.get_by_label("System prompt")).to_have_value("You are an expert of this house.")
    await page.get_by_label("System prompt").fill("You are an expert in doubling.")
    await page.get_by_label("Agent and model").select_option("agent-qwen")
    await expect(await tab(page, "Verify")).to_contain_text("once there is some")
    await page.get_by_role("link", name="the first run").click()
    await button(page, "Run again").click()
    await button(page.get_by_role("dialog", name="Replace your draft?"), "Cancel").click()
    await button(page, "New build").click()
    await page.reload()
    await expect(page.get_by_text("(1 test file)")).to_be_visible()
    await button(page, "Build").click()
    await expect(outcome(page)).to_contain_text("Your tests pass.")
    comparison = await tab(page, "Compare")
    for name, cells in {
        "Prompt: generate": ["of this house", "expert in doubling"],
        "Generate ran on": ["tiny:latest (CodeCrafter)", "other:latest (Project Navigator)"],
        "Your tests": ["0 passed", "1 passed"],
    }.items():
        row = comparison.locator("tr", has=page.get_by_role("rowheader", name=name))
        await expect(row.get_by_role("cell")).to_contain_text(cells)
    await expect(comparison.locator("tr.added")).to_contain_text("return 2 * n")


async def test_a_request_needs_no_project_name_and_gets_a_test_afterwards(page, team):
    team.says(code=[fenced(RIGHT)])
    await page.visit("/builds")
    await page.get_by_role("textbox", name="Request").fill("Write double(n) in twice.py.")
    await button(page, "Run Generate alone").click()
    await expect(outcome(page)).to_contain_text("It needs a test of what it does.")
    assert (team.folder("project") / "twice.py").read_text() == RIGHT

    await button(page, "Add a test").click()
    await page.get_by_label("Test", exact=True).fill(USER_TEST)
    await button(page, "Save and check").click()
    await expect(outcome(page)).to_contain_text("Your tests pass.")
    await button(page, "Edit test_mine.py").click()
    await expect(page.get_by_label("Test", exact=True)).to_have_value(USER_TEST)


async def test_a_refused_order_says_why_and_is_kept_through_a_reload(page, team):
    page.tolerate("status of 409")
    team.folder("App").mkdir(parents=True)
    await page.visit("/builds")
    await page.get_by_role("textbox", name="Request").fill(DOUBLE)
    await page.get_by_label("Project", exact=True).fill("app")
    await button(page, "Build").click()
    await expect(page.locator(".order-actions").get_by_role("alert")).to_contain_text("differs only by case")
    await page.reload()
    await expect(page.get_by_role("textbox", name="Request")).to_have_value(DOUBLE)

    await page.get_by_label("Project", exact=True).fill("other")
    await page.get_by_role("textbox", name="Request").fill(RUDE)
    await button(page, "Build").click()
    await expect(outcome(page)).to_contain_text("Moderation refused the request")
    await expect(button(page, "Download")).to_have_count(0)
    await button(page, "Edit the request").click()
    await expect(page.get_by_role("textbox", name="Request")).to_have_value(RUDE)


async def test_a_repository_is_mended_after_a_question_and_the_change_is_applied_and_undone(
    page, team, tmp_path
):
    repo = repository(tmp_path / "shop", {"twice.py": WRONG, "tests/test_twice.py": USER_TEST})
    team.says(code=[*[calling("install", package="left-pad-py")] * 2, fenced(RIGHT, "twice.py")])
    await page.visit("/builds")
    await page.get_by_label("A repository of mine").check()
    await page.get_by_label("Repository", exact=True).fill(str(repo))
    await page.get_by_label("Make its failing tests pass").check()
    await button(page, "Build").click()
    await expect(outcome(page)).to_contain_text("Fetch the package left-pad-py?")
    await button(page, "No").click()

    await expect(outcome(page)).to_contain_text("Your tests pass.")
    await expect(page.locator("tr.added")).to_contain_text("return 2 * n")
    await button(page, "Apply").click()
    await expect(outcome(page)).to_contain_text("The change is in your working tree.")
    assert (repo / "twice.py").read_text() == RIGHT
    await button(page, "Undo").click()
    await expect(button(page, "Apply")).to_be_visible()
    assert (repo / "twice.py").read_text() == WRONG
    await button(page, "Ask for more").click()
    await expect(page.get_by_label("Repository", exact=True)).to_have_value(str(repo))
