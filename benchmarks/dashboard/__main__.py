"""Time each view on a small and a large record, in headless Chromium: python -m benchmarks.dashboard FOLDER

The records are made in FOLDER and kept for the next run. The model server is an instant stand-in, since no view
waits for a model.
"""

import argparse
import asyncio
import shutil
import sqlite3
import statistics
from contextlib import closing
from pathlib import Path

import httpx
import psutil
from aiohttp.test_utils import TestServer
from playwright.async_api import Browser, Page, async_playwright

from benchmarks.conversations.instant_model import create_app
from benchmarks.conversations.rig import Rig
from benchmarks.endurance.filler import fill
from shared.builds import ready_requests
from shared.settings import load_settings

SIZES = (100, 100_000)
# The list shows a hundred at most.
BUILDS = {100: 2, 100_000: 100}
IDLE_SECONDS = 20
LARGE_FILE = "```python\n{}```".format("".join(f"v{line} = {line * line % 9973}\n" for line in range(5000)))
SEARCHES = {
    "the commonest word": "the",
    "two words": "deploy cache",
    "a rare word": "sensor_playlist3",
    "no match": "zebra",
}
# `shown` gives the page's clock once `selector` matches and the frame that shows it is drawn.
WATCH = """globalThis.matched = (selector) => new Promise((resolve) => {
    const observer = new MutationObserver(() => {
        if (document.querySelector(selector)) resolve(observer.disconnect());
    });
    observer.observe(document, { childList: true, subtree: true, attributes: true });
});
globalThis.shown = async (selector) => {
    await matched(selector);
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now();
};"""
SEARCH = """async (words) => {
    const [input, start] = [document.querySelector("input[type=search]"), performance.now()];
    input.value = words;
    input.dispatchEvent(new Event("input"));
    await matched(".threads [aria-busy=true]");
    return (await shown(".threads [aria-busy=false]")) - start;
}"""


def longest_thread(home: Path) -> str:
    with closing(sqlite3.connect(home / "data/homecrew.db")) as record:
        return str(record.execute("SELECT id FROM threads ORDER BY messages DESC LIMIT 1").fetchone()[0])


async def add_builds(http: httpx.AsyncClient, address: str, count: int) -> None:
    for number in range(len((await http.get(f"{address}/builds")).json()), count):
        order = {"request": ready_requests()["slug"].request, "project": f"build-{number}", "rounds": 2}
        if number == count - 1:
            order |= {"request": "Write large.py.", "project": "large", "phase": "generate"}
        build = (await http.post(f"{address}/builds", json=order)).raise_for_status().json()
        while build["status"] in ("queued", "running"):
            await asyncio.sleep(0.05)
            build = (await http.get(f"{address}/builds/{build['id']}")).json()


async def opened(browser: Browser, address: str, selector: str) -> tuple[Page, float]:
    """A page with an empty cache, and the milliseconds from its navigation until `selector` is on screen."""
    page = await browser.new_page(viewport={"width": 1280, "height": 800})
    await page.add_init_script(f"{WATCH} globalThis.first = shown({selector!r});")
    await page.goto(address)
    return page, await page.evaluate("first")


async def idle_share(browser: Browser, address: str) -> float:
    """The percentage of one core that the page's own process uses while nothing happens."""
    page, _ = await opened(browser, address, ".latest a")
    await asyncio.sleep(10)
    renderers = [
        one
        for one in psutil.Process().children(recursive=True)
        if "--type=renderer" in " ".join(one.cmdline())
    ]
    before = sum(sum(one.cpu_times()[:2]) for one in renderers)
    await asyncio.sleep(IDLE_SECONDS)
    used = sum(sum(one.cpu_times()[:2]) for one in renderers) - before
    await page.close()
    return 100 * used / IDLE_SECONDS


async def measure(browser: Browser, address: str, thread: str, runs: int) -> dict[str, list[float]]:
    views = {
        "Team, the first view": ("team", ".latest a"),
        "Conversations": ("conversations", ".threads li"),
        "the longest thread": (f"conversations/{thread}", ".message"),
        "its flow": (f"conversations/{thread}?tab=flow", ".flow li"),
        "Builds, with one open": ("builds/build-0", ".builds:has(.build-list li) .build-steps li"),
        "a diff of 5,000 lines": ("builds/large?tab=changes", ".builds:has(.build-list li) tr.added"),
        "Moderation": ("moderation", ".flag, .flags .empty"),
    }
    times: dict[str, list[float]] = {}
    for _ in range(runs):
        for name, (place, selector) in views.items():
            page, milliseconds = await opened(browser, f"{address}/#/{place}", selector)
            times.setdefault(name, []).append(milliseconds)
            for kind, words in SEARCHES.items() if place == "conversations" else ():
                times.setdefault(f"search, {kind}", []).append(await page.evaluate(SEARCH, words))
            await page.close()
    return times


async def main(folder: Path, runs: int) -> None:
    columns = []
    async with (
        async_playwright() as playwright,
        await playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
        TestServer(create_app({"large.py": LARGE_FILE})) as ollama,
        httpx.AsyncClient(trust_env=False) as http,
    ):
        for size in SIZES:
            if not (home := folder / f"record-{size}").exists():
                await fill(load_settings({"HOMECREW_HOME": str(home)}), size)
            quiet = {
                "OLLAMA_HOST": f"127.0.0.1:{ollama.port}",
                "HOMECREW_MODEL": "instant",
                "HOMECREW_CLASSIFIER": "off",
            }
            async with Rig(folder, "team", HOMECREW_HOME=str(home), **quiet).homecrew(http) as address:
                await add_builds(http, address, BUILDS[size])
                columns.append(await measure(browser, address, longest_thread(home), runs))
                idle = await idle_share(browser, address) if size == SIZES[-1] else None

    print(f"| ms, median (worst) of {runs} |", *(f"{size:,} messages |" for size in SIZES))
    for name in sorted(columns[0], key=lambda name: name.startswith("search")):
        print(
            f"| {name} |",
            *(f"{statistics.median(one[name]):.0f} ({max(one[name]):.0f}) |" for one in columns),
        )
    print(f"\nIdle for {IDLE_SECONDS} s, Chromium's renderers used {idle:.2f}% of a core.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    asyncio.run(main(options.folder.resolve(), options.runs))
