"""The preview of a web project: ordinary apps work in it, and nothing gets out."""

import asyncio
import json
import socket

import pytest
import pytest_asyncio
from playwright.async_api import expect

from tests.building import Builder
from tests.crew import message, until

pytestmark = pytest.mark.asyncio(loop_scope="session")

NOTES = {
    "index.html": """<!doctype html><link rel="stylesheet" href="/style.css"><h1></h1>
        <form><input aria-label="Note" required><button>Add</button></form><ul></ul>
        <form action="pages/about.html"><input type="hidden" name="from" value="home"><button>About</button></form>
        <script type="module" src="js/app.js"></script>""",
    "style.css": "li { color: rgb(1, 2, 3) }",
    "data.json": '{"title": "Café notes"}',
    "js/store.mjs": 'export const notes = JSON.parse(localStorage.getItem("notes") ?? "[]");',
    "js/app.js": """import { notes } from "./store.mjs";
        const one = (selector) => document.querySelector(selector);
        const show = (text) => one("ul").append(Object.assign(document.createElement("li"), { textContent: text }));
        notes.forEach(show);
        one("form").onsubmit = (event) => {
          event.preventDefault();
          notes.push(one("input").value);
          localStorage.notes = JSON.stringify(notes);
          document.cookie = "seen=yes; path=/";
          show(one("input").value);
        };
        one("h1").textContent = (await (await fetch("/data.json")).json()).title;""",
    "pages/about.html": """<p></p><script>document.querySelector("p").textContent =
        [location.search, Object.keys(localStorage), localStorage.length, document.cookie].join(" ")</script>""",
}
# Each is given an address, and is over once it has succeeded or failed.
WAYS_OUT = """async ([url, body]) => {
  const add = (tag, values) => document.body.appendChild(Object.assign(document.createElement(tag), values));
  const loaded = (tag, values) => new Promise((end) => add(tag, { ...values, onload: end, onerror: end }));
  const ended = (thing) => new Promise((end) => (thing.onerror = thing.onopen = thing.onmessage = end));
  const worker = `fetch("${url}").finally(() => postMessage(0))`;
  const ways = [
    () => add("link", { rel: "preconnect", href: url }),
    () => add("link", { rel: "prefetch", href: url }),
    () => navigator.sendBeacon(url, body),
    () => open(url),
    () => (top.location = url),
    () => (parent.location = url),
    () => fetch(url, { method: "POST", mode: "no-cors", body }),
    () => fetch(url, { mode: "no-cors" }),
    () => import(url),
    () => loaded("img", { src: url }),
    () => loaded("script", { src: url }),
    () => loaded("link", { rel: "stylesheet", href: url }),
    () => loaded("iframe", { src: url }),
    () => ended(new WebSocket(url.replace("http", "ws"))),
    () => ended(new EventSource(url)),
    () => ended(new Worker(URL.createObjectURL(new Blob([worker])))),
  ];
  await Promise.allSettled(ways.map(async (way) => way()));
}"""
LEAVING = (
    "location = url",
    'document.body.appendChild(Object.assign(document.createElement("form"), { action: url })).submit()',
)
CALL = """async (address) => {
  const call = new RTCPeerConnection({ iceServers: [{ urls: `stun:${address}` }] });
  call.createDataChannel("");
  await call.setLocalDescription();
  await new Promise((end) => {
    call.onicegatheringstatechange = () => call.iceGatheringState === "complete" && end();
    setTimeout(end, 500);
  });
}"""


@pytest_asyncio.fixture(loop_scope="session")
async def team(idle_crew):
    return Builder(idle_crew)


async def leave(team, files):
    """A cancelled build leaves the project as it found it, and has started no browser on it."""
    await team.crew.start()
    for name, content in files.items():
        (team.folder() / name).parent.mkdir(parents=True, exist_ok=True)
        (team.folder() / name).write_text(content)
    team.says(code=[[asyncio.Event()]], plan=[[asyncio.Event()]])
    await team.start("Tidy the page.")
    await until(lambda: team.asked["code"] or team.asked["plan"])
    await team.crew.post("/builds/app/cancel")


async def test_an_app_with_modules_forms_and_storage_works_behind_a_token(page, team):
    team.crew.environ["HOMECREW_TOKEN"] = token = "a-long-enough-token-for-a-test"
    await leave(team, NOTES)
    page.tolerate("status of 401")
    await page.visit("/builds/app?tab=preview")
    await page.get_by_label("token").fill(token)
    await page.keyboard.press("Enter")
    app = page.frame_locator("iframe").frame_locator("iframe")
    await expect(app.get_by_role("heading")).to_have_text("Café notes")
    await app.get_by_label("Note").fill("milk")
    await app.get_by_role("button", name="Add").click()
    await expect(app.get_by_role("listitem")).to_have_css("color", "rgb(1, 2, 3)")
    await page.wait_for_function("() => Object.values(sessionStorage).some((kept) => kept.includes('milk'))")
    await page.get_by_role("button", name="Reload").click()
    await expect(app.get_by_label("Note")).to_have_value("")
    await expect(app.get_by_role("listitem")).to_have_text("milk")
    await app.get_by_role("button", name="About").click()
    await expect(app.locator("p")).to_have_text("?from=home notes 1 seen=yes")

    address = await page.locator("iframe").get_attribute("src")
    for path, status in {
        f"{address}files/data.json": 200,
        f"{address}files/..%2F..%2F..%2Fstatus": 404,
        f"/tryout/{'0' * 32}/files/data.json": 404,
        "/builds/app/files/data.json": 401,
    }.items():
        assert (await team.crew.get(path, headers={})).status_code == status, path
    assert (await team.crew.post("/builds/app/tryout", headers={})).status_code == 401


async def test_a_page_reaches_neither_the_manager_nor_another_server(browser, team):
    await leave(team, {"index.html": "<h1>Inside</h1>"})
    home, visits, answers = team.crew.url(), [], []

    def refuse(reader, writer):
        visits.append(writer)
        writer.close()

    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        async with (
            await asyncio.start_server(refuse, "127.0.0.1") as server,
            await browser.new_context() as context,
        ):
            elsewhere = "http://{}:{}/".format(*server.sockets[0].getsockname())
            page = await context.new_page()
            await page.goto(f"{home}/#/builds/app?tab=preview")
            heading = page.frame_locator("iframe").frame_locator("iframe").get_by_role("heading")
            await expect(heading).to_have_text("Inside")
            context.on("response", lambda response: answers.append(response.url))
            inside = page.frames[-1]
            own = inside.url

            assert (
                await inside.evaluate(
                    "() => { try { return top.sessionStorage } catch (e) { return e.name } }"
                )
                == "SecurityError"
            )
            await inside.evaluate(CALL, "{}:{}".format(*udp.getsockname()))
            for url in (elsewhere, f"{home}/message"):
                await inside.evaluate(WAYS_OUT, [url, json.dumps(message())])
                for leaving in LEAVING:
                    await inside.evaluate(f"(url) => void setTimeout(() => {leaving})", url)
                    await expect(heading).to_be_hidden()
                    await page.get_by_role("button", name="Reload").click()
                    await expect(heading).to_have_text("Inside")
                    inside = page.frames[-1]

            assert (visits, len(context.pages)) == ([], 1)
            assert f"{home}/message" not in answers
            assert not [
                event for event in await team.crew.events("message") if event["message"]["to"] == "agent-qwen"
            ]
            with pytest.raises(BlockingIOError):
                udp.recv(100)
            assert (await page.goto(own)).status == 403

            # Outside the preview the same scripts do get through.
            await page.goto(f"{home}/docs")
            await page.evaluate(CALL, "{}:{}".format(*udp.getsockname()))
            await page.evaluate("(url) => fetch(url).catch(() => {})", elsewhere)
            assert visits
            assert await asyncio.wait_for(asyncio.get_running_loop().sock_recv(udp, 100), 20)
