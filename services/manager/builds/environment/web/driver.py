"""Single-page web apps, opened in headless Chromium. Playwright and the browser both run in the sandbox."""

import asyncio
import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from services.manager.builds.environment.drivers.commands import Driver
from services.manager.builds.environment.drivers.interpreter import Interpreter, installed
from services.manager.builds.environment.reports import case
from services.manager.builds.environment.results import (
    BrokenEnvironment,
    Case,
    Compiled,
    Controls,
    Ending,
    Ran,
)
from services.manager.builds.environment.sandbox.scratch import empty, read_plain
from services.manager.builds.environment.web.markup import Markup
from services.manager.builds.environment.web.steps import Scenario, parse_steps
from services.manager.builds.environment.wording import shorten, why_it_ended
from services.manager.builds.repository.history import History
from services.manager.builds.repository.tree import Tree
from shared.errors import InvalidInput

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# Debian starts its browser through a script that reads files outside the sandbox.
BEHIND_SCRIPTS = ("../lib/chromium/chromium", "../lib64/chromium-browser/chromium-browser", "chrome")
BROWSER_START_SECONDS = 20
REMEDY = (
    "Install it (apt install chromium, or: python -m playwright install chromium), "
    "or set HOMECREW_CHROMIUM to its program file. A snap cannot be confined."
)
NO_CHECK = 'This test checks nothing. Add a step such as: see "TEXT"'
NO_PAGE = "There is no page. Write index.html."


class Web(Driver):
    async def prepare(self, tree: Tree) -> None:
        bench = self.bench
        self._browser = bench.programs.get("chromium") or await find_browser(bench.settings.chromium)
        bench.programs["chromium"] = self._browser
        empty(bench.tools)
        python = Interpreter(bench.tools)
        python.link(await asyncio.to_thread(installed, "playwright"))
        bench.variables["NODE"] = python.site / "playwright/driver/node"
        # On macOS the program file lies deep inside its application.
        folder = next((path for path in self._browser.parents if path.suffix == ".app"), self._browser.parent)
        bench.reads += [*python.reads, folder]

    async def check(self) -> None:
        await self.prepare(tree := Tree(History(self.scratch.root), "", {}))
        (self.scratch.project / "index.html").write_text("<p>ready")
        if not (await self.start(tree, "index.html", (), "", 10)).ok:
            raise BrokenEnvironment(f"Chromium cannot open a page in the sandbox. {REMEDY}")

    async def compile(self, tree: Tree) -> Compiled:
        if not self.toolchain.entry_point(tree):
            return Compiled(ok=False, output=NO_PAGE)
        problems: list[tuple[str, str]] = []
        scripts = []
        # A page may load a file that has gone since.
        for path in (
            path for path in tree.names if path in tree.changes or not tree.changes or path.endswith(".html")
        ):
            text = (
                (tree.text(path) or "")
                if self.toolchain.is_source(path) or self.toolchain.is_test(path)
                else ""
            )
            if text and path.endswith((".js", ".mjs")):
                scripts.append({"path": path, "code": text, "module": path.endswith(".mjs")})
            elif path.endswith(".html"):
                page = Markup(path, text)
                scripts += [{"path": path, "code": code, "module": module} for code, module in page.scripts]
                faults = [f"loads {name}, which does not exist." for name in page.local if name not in tree]
                faults += [f"loads {name}, but there is no network. Do without it." for name in page.remote]
                faults += ["has a <script> that is never closed."] * page.unclosed_script
                problems += [(path, f"{path}: {fault}") for fault in faults]
            elif self.toolchain.is_test(path):
                problems += [(path, f"{path}: {s.problem}") for s in parse_steps(text, path) if s.problem]
        if scripts:
            job, outcome = await self.bench.run(self.toolchain.compile, 60, stdin=json.dumps(scripts))
            if not outcome.ok:
                cause = shorten(outcome.stderr, 300) or why_it_ended(job, outcome)
                raise BrokenEnvironment(
                    f"Playwright's Node.js failed in the sandbox ({cause}). Install it again."
                )
            problems += TypeAdapter(list[tuple[str, str]]).validate_json(outcome.stdout)
        output = shorten("\n".join(problem for _, problem in problems))
        return Compiled(ok=not problems, output=output, broken=sorted({path for path, _ in problems}))

    async def start(self, tree: Tree, entry: str, args: Sequence[str], stdin: str, seconds: float) -> Ran:
        parts = parse_steps(stdin, entry)
        if problem := next((part.problem for part in parts if part.problem), None):
            return Ran(ok=False, ending="crashed", output=shorten(problem))
        scenario = Scenario(name=entry, steps=[step for part in parts for step in part.steps])
        cases = await self._drive(tree, entry, {entry: scenario}, seconds)
        ok = all(one.status == "passed" for one in cases)
        shown = read_plain(self.scratch.reports / "page.txt")  # None if the page hung
        text = (shown or b"").decode(errors="replace")
        ending: Ending = "finished" if ok else "never_ends" if shown is None else "crashed"
        output = shorten(text if ok else "\n".join(one.message for one in cases))
        ran = Ran(ok=ok, ending=ending, output=output, stdout=text, screenshot=self.screenshot())
        with suppress(ValidationError):
            ran.controls = Controls.model_validate_json(
                read_plain(self.scratch.reports / "controls.json") or ""
            )
        return ran

    def reports(self, tree: Tree, command: str) -> bool:
        return command == self.toolchain.test

    def screenshot(self) -> bytes | None:
        return read_plain(self.scratch.reports / "page.png")

    async def test(self, tree: Tree, command: str, only: Sequence[str], seconds: float) -> list[Case]:
        if command != self.toolchain.test:
            return await super().test(tree, command, only, seconds)
        entry = self.toolchain.entry_point(tree)
        problems, runnable = [], dict[str, Scenario]()
        for path in filter(self.toolchain.is_test, tree.names):
            names: list[str] = []
            for scenario in parse_steps(tree.text(path) or "", path):
                names.append(name := shorten(scenario.name, 200))
                name += f" ({names.count(name)})" if names.count(name) > 1 else ""
                if (
                    problem := scenario.problem
                    or NO_CHECK * (not scenario.checks_something)
                    or NO_PAGE * (not entry)
                ):
                    problems.append(case(path, name, "failed", shorten(problem)))
                elif not only or path in only or f"{path}::{name}" in only:
                    runnable[f"{path}::{name}"] = scenario
        return problems + (await self._drive(tree, entry, runnable, seconds) if entry and runnable else [])

    async def _drive(
        self, tree: Tree, entry: str, scenarios: dict[str, Scenario], seconds: float
    ) -> list[Case]:
        planned = [{"id": name, **scenario.model_dump()} for name, scenario in scenarios.items()]
        plan = {"browser": str(self._browser), "entry": entry, "seconds": seconds, "scenarios": planned}
        reads = [*self.bench.job("", 0).reads, Path("/proc")]
        job, outcome = await self.bench.run(
            self.toolchain.start, seconds + BROWSER_START_SECONDS, stdin=json.dumps(plan), reads=reads
        )
        cases = self.read(tree, ["lines"], job, outcome)
        if cases is None:
            cause = shorten(outcome.stderr, 400) or why_it_ended(job, outcome)
            raise BrokenEnvironment(f"{self._browser} does not start in the sandbox ({cause}). {REMEDY}")
        return [one.model_copy(update={"message": shorten(one.message, 700)}) for one in cases]


async def find_browser(named: Path | None) -> Path:
    if named:
        if browser := _program_behind(named):
            return browser
        raise InvalidInput(f"HOMECREW_CHROMIUM: {named} is not a browser's program file. {REMEDY}")
    for name in BROWSERS:
        if (path := shutil.which(name)) and (browser := _program_behind(Path(path))):
            return browser
    # Playwright takes a while to import, and only this rare case needs it outside the sandbox.
    from playwright.async_api import async_playwright

    async with async_playwright() as playwright:
        if browser := _program_behind(Path(playwright.chromium.executable_path)):
            return browser
    raise BrokenEnvironment(f"Chromium is missing. {REMEDY}")


def _program_behind(path: Path) -> Path | None:
    path = path.resolve()
    if not shutil.which(path) or path.name == "snap":
        return None
    with path.open("rb") as file:
        if file.read(2) != b"#!":
            return path
    programs = [(path.parent / name).resolve() for name in BEHIND_SCRIPTS]
    return next(filter(Path.is_file, programs), None)
