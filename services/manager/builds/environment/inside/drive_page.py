"""Open a page in Chromium, take each scenario's steps, and write a line to the report as each moves on.

The plan comes on standard input. The project is served from within this process, so no socket is opened.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit

from playwright.async_api import Browser, ConsoleMessage, Dialog, Error, Route, async_playwright

if TYPE_CHECKING:
    from services.manager.builds.environment.inside.tour import Tour
    from services.manager.builds.environment.inside.visitor import StepFailed, Visitor
else:
    from tour import Tour
    from visitor import StepFailed, Visitor

# Browsers trust localhost as they do https, which crypto.randomUUID and others need.
ORIGIN = "http://localhost/"
FLAGS = ("--disable-gpu", "--no-zygote", "--disable-crash-reporter", "--js-flags=--max-old-space-size=512")
ERRORS_SHOWN = 3


class Visit:
    """One scenario, in a browser profile of its own."""

    def __init__(self, root: Path, keep_picture: bool) -> None:
        self.root = root
        self.keep_picture = keep_picture
        self.errors: dict[str, None] = {}
        self.doing = "opening the page"
        self.tour: Tour | None = None

    def note(self, error: str) -> None:
        error = error.replace(ORIGIN, "")[:300]
        if self.tour:
            self.tour.note(error)
        elif len(self.errors) < ERRORS_SHOWN:
            self.errors[error] = None

    async def serve(self, route: Route) -> None:
        url, project = route.request.url, Path.cwd()
        path = Path(os.path.normpath(project / unquote(urlsplit(url).path).lstrip("/")))
        path = path / "index.html" if os.path.isdir(path) else path  # noqa: PTH112 (no error for a long name)
        if not url.startswith(ORIGIN):
            self.note(f"The page loads {url}, but there is no network. Do without it.")
            await route.abort()
        # The page could otherwise fetch its tests, and show whatever they look for.
        elif path.is_relative_to(project) and os.path.isfile(path) and path.suffix != ".steps":  # noqa: PTH113
            kind = {".html": "html", ".css": "css", ".js": "javascript", ".mjs": "javascript"}.get(
                path.suffix
            )
            await route.fulfill(path=path, content_type=kind and f"text/{kind}; charset=utf-8")
        else:
            if path.name != "favicon.ico":
                self.note(f"The page loads {url}, which does not exist.")
            await route.fulfill(status=404)

    def on_console(self, message: ConsoleMessage) -> None:
        # A failed load has been noted already, in better words.
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.note(f"console.error: {message.text}")

    def on_error(self, error: Error) -> None:
        place = next((line.strip() for line in (error.stack or "").split("\n") if ORIGIN in line), "")
        self.note(f"{error.name or 'Uncaught'}: {error.message} {place}".strip())

    async def make(self, browser: Browser, entry: str, steps: list[dict[str, Any]]) -> None:
        context = await browser.new_context(viewport={"width": 1024, "height": 768}, service_workers="block")
        await context.route("**/*", self.serve)
        page = await context.new_page()
        visitor = Visitor(page)

        async def on_dialog(dialog: Dialog) -> None:
            visitor.dialogs.append(dialog.message)
            await dialog.accept(dialog.default_value)

        page.on("console", self.on_console)
        page.on("pageerror", self.on_error)
        page.on("dialog", on_dialog)
        try:
            await page.goto(ORIGIN + quote(entry), timeout=0)
            await visitor.settle()
            for step in steps:
                self.doing = f"line {step['line']}: {step['source']}"
                await visitor.take(step)
        except (StepFailed, Error) as error:
            cause = error.message.partition("\n")[0] if isinstance(error, Error) else error
            self.errors[f"{self.doing}\n{cause}"] = None
        text = await visitor.text()
        if self.keep_picture or self.errors:
            await page.screenshot(path=self.root / "page.png")
        (self.root / "page.txt").write_text(text, errors="replace")
        if not steps and not self.errors:
            self.tour, self.doing = Tour(page), "clicking its buttons"
            (self.root / "controls.json").write_text(json.dumps(await self.tour.make(visitor.settle)))
        await context.close()


async def main(root: Path, plan: dict[str, Any]) -> None:
    playwright = await async_playwright().start()
    try:
        browser = await playwright.chromium.launch(executable_path=plan["browser"], args=FLAGS, timeout=0)
    except Error as error:
        said = [line for line in error.message.split("\n") if "[err]" in line]
        sys.exit("\n".join(said[-3:]) or error.message.partition("\n")[0])
    report = (root / "report.jsonl").open("w", errors="replace")

    def write(**line: str) -> None:
        print(json.dumps(line, ensure_ascii=False), file=report, flush=True)

    scenarios = plan["scenarios"]
    cases = [{"id": scenario["id"]} for scenario in scenarios]
    for case in cases:
        write(**case, status="planned")
    deadline = asyncio.get_running_loop().time() + plan["seconds"]
    for case, scenario in zip(cases, scenarios, strict=True):
        write(**case, status="started")
        # The picture shows the last failure, or else the end of the last scenario.
        visit = Visit(root, keep_picture=case is cases[-1] and not (root / "page.png").exists())
        try:
            async with asyncio.timeout_at(deadline):
                await visit.make(browser, plan["entry"], scenario["steps"])
        except TimeoutError:
            late = f"{visit.doing}\nThe page was still busy after {plan['seconds']:g} seconds."
            write(**case, status="failed", message=late)
            break
        except Error:
            visit.errors[f"{visit.doing}\nThe page crashed or closed itself."] = None
            (root / "page.txt").write_text("")
        write(**case, status="failed" if visit.errors else "passed", message="\n".join(visit.errors))
    write(id="end", status="passed")
    # The sandbox ends the browser faster than it closes.
    os._exit(0)


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), json.load(sys.stdin)))
