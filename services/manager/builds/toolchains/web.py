"""Single-page web apps, opened in headless Chromium. Playwright and the browser both run in the sandbox."""

import asyncio
import json
import shutil
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pydantic import TypeAdapter, ValidationError

from services.manager.builds.sandbox.confinement import Confinement
from services.manager.builds.sandbox.job import MIB, Job, Limits
from services.manager.builds.sandbox.scratch import Leftovers, scratch_copy
from services.manager.builds.toolchains import results
from services.manager.builds.toolchains.interpreter import (
    INSIDE,
    PYTHON_ENV,
    installed,
    make_environment,
)
from services.manager.builds.toolchains.markup import Markup
from services.manager.builds.toolchains.steps import Scenario, parse_steps
from services.manager.builds.toolchains.toolchain import (
    COMPILE_SECONDS,
    RUN_SECONDS,
    TEST_SECONDS,
    Case,
    Compiled,
    Controls,
    Ending,
    Files,
    Language,
    Ran,
    Tested,
)
from shared.errors import HomecrewError, InvalidInput, Unavailable
from shared.settings import Settings

BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
# Debian starts its browser through a script that reads files outside the sandbox.
BEHIND_SCRIPTS = ("../lib/chromium/chromium", "../lib64/chromium-browser/chromium-browser", "chrome")
# The browser's processes share most of their memory, and each is counted in full.
BROWSER_LIMITS = Limits(memory=4096 * MIB)
BROWSER_START_SECONDS = 20
REMEDY = (
    "Install it (apt install chromium, or: python -m playwright install chromium), "
    "or set HOMECREW_CHROMIUM to its program file. A snap cannot be confined."
)
NO_CHECK = 'This test checks nothing. Add a step such as: see "TEXT"'


class WebToolchain:
    name: Language = "web"

    def __init__(self, confinement: Confinement, settings: Settings) -> None:
        self._confinement = confinement
        self._settings = settings
        self._browser: Path | None = None
        self._works = False

    async def missing(self) -> str | None:
        try:
            self._works = self._works or (await self.run({"index.html": "<p>ready"})).ok
        except HomecrewError as error:
            return str(error)
        return None if self._works else f"Chromium cannot open a page in the sandbox. {REMEDY}"

    def is_source(self, path: str) -> bool:
        return path.endswith((".html", ".css", ".js", ".mjs"))

    def is_test(self, path: str) -> bool:
        return path.endswith(".steps")

    def is_entry_point(self, path: str, content: str) -> bool:
        return path.endswith(".html")

    def entry_point(self, files: Files) -> str | None:
        pages = [path for path in files if self.is_entry_point(path, "")]
        return min(pages, key=lambda p: (PurePosixPath(p).stem != "index", p.count("/"), p), default=None)

    def test_path(self, source: str) -> str:
        return f"tests/{PurePosixPath(source).stem}.steps"

    async def compile(self, files: Files) -> Compiled:
        if not self.entry_point(files):
            return Compiled(ok=False, output="There is no page. Write index.html.")
        problems: list[tuple[str, str]] = []
        scripts = []
        for path in sorted(files):
            text = results.text_of(files[path])
            if path.endswith((".js", ".mjs")):
                scripts.append({"path": path, "code": text, "module": path.endswith(".mjs")})
            elif path.endswith(".html"):
                page = Markup(path, text)
                scripts += [{"path": path, "code": code, "module": module} for code, module in page.scripts]
                faults = [f"loads {name}, which does not exist." for name in page.local if name not in files]
                faults += [f"loads {name}, but there is no network. Do without it." for name in page.remote]
                faults += ["has a <script> that is never closed."] * page.unclosed_script
                problems += [(path, f"{path}: {fault}") for fault in faults]
            elif self.is_test(path):
                problems += [(path, f"{path}: {s.problem}") for s in parse_steps(text, path) if s.problem]
        if scripts:
            problems += await self._syntax_errors(json.dumps(scripts))
        output = results.shorten("\n".join(problem for _, problem in problems))
        return Compiled(ok=not problems, output=output, broken=sorted({path for path, _ in problems}))

    async def run(
        self,
        files: Files,
        *,
        entry: str | None = None,
        args: Sequence[str] = (),
        stdin: str = "",
        timeout: float = RUN_SECONDS,
        left: Leftovers | None = None,
    ) -> Ran:
        entry = entry or self.entry_point(files)
        if not entry or entry not in files:
            return results.nothing_to_start(entry, "a page, such as index.html")
        parts = parse_steps(stdin, entry)
        if problem := next((part.problem for part in parts if part.problem), None):
            return Ran(ok=False, ending="crashed", output=results.shorten(problem))
        scenario = Scenario(name=entry, steps=[step for part in parts for step in part.steps])
        result, text, controls = await self._drive(files, entry, [(entry, scenario)], timeout)
        ending: Ending = "finished" if result.ok else "never_ends" if text is None else "crashed"
        output = results.shorten(text or "") if result.ok else "\n".join(c.message for c in result.cases)
        return Ran(
            ok=result.ok,
            ending=ending,
            output=output,
            stdout=text or "",
            screenshot=result.screenshot,
            controls=controls,
        )

    async def test(
        self, files: Files, *, only: Collection[str] | None = None, timeout: float = TEST_SECONDS
    ) -> Tested:
        files, tests, problems = results.chosen_tests(files, only, self.is_test)
        entry = self.entry_point(files)
        runnable = []
        for path in tests:
            for scenario in parse_steps(results.text_of(files[path]), path):
                problem = scenario.problem or ("" if scenario.checks_something else NO_CHECK)
                if problem := problem or ("" if entry else "There is no page. Write index.html."):
                    name, message = results.shorten(scenario.name, 200), results.shorten(problem)
                    problems.append(Case(name=name, file=path, status="failed", message=message))
                else:
                    runnable.append((path, scenario))
        if not entry or not runnable:
            return results.tally(problems)
        # The page could otherwise fetch its tests, and show whatever they look for.
        served = {path: content for path, content in files.items() if path not in tests}
        return (await self._drive(served, entry, runnable, timeout, problems))[0]

    async def _syntax_errors(self, scripts: str) -> list[tuple[str, str]]:
        modules = await asyncio.to_thread(installed, "playwright")
        node = next(path for path in modules if path.name == "playwright") / "driver" / "node"
        async with scratch_copy({}) as scratch:
            command = [node, INSIDE / "check_scripts.js"]
            job = Job(
                command, scratch, COMPILE_SECONDS, [node, INSIDE], {"OPENSSL_CONF": "/dev/null"}, scripts
            )
            outcome = await self._confinement.run(job)
        if not outcome.ok:
            cause = results.shorten(outcome.stderr, 300) or results.why_it_ended(job, outcome)
            raise Unavailable(f"Playwright's Node.js failed in the sandbox ({cause}). Install it again.")
        return TypeAdapter(list[tuple[str, str]]).validate_json(outcome.stdout)

    async def _drive(
        self,
        files: Files,
        entry: str,
        scenarios: Sequence[tuple[str, Scenario]],
        seconds: float,
        problems: Sequence[Case] = (),
    ) -> tuple[Tested, str | None, Controls]:
        """The verdicts, the last page's text, which is None if that page hung, and what a tour found."""
        browser = self._browser = self._browser or await find_browser(self._settings.chromium)
        playwright = await asyncio.to_thread(installed, "playwright")
        plan = {
            "browser": str(browser),
            "entry": entry,
            "seconds": seconds,
            "scenarios": [{"file": path, **scenario.model_dump()} for path, scenario in scenarios],
        }
        # On macOS the program file lies deep inside its application.
        folder = next((path for path in browser.parents if path.suffix == ".app"), browser.parent)
        async with scratch_copy(files) as scratch:
            python, reads = make_environment(scratch, playwright)
            job = Job(
                [python, INSIDE / "drive_page.py", scratch.root],
                scratch,
                seconds + BROWSER_START_SECONDS,
                [*reads, folder, Path("/etc/fonts"), Path("/var/cache/fontconfig"), Path("/proc")],
                {**PYTHON_ENV, "OPENSSL_CONF": "/dev/null"},
                json.dumps(plan),
                limits=BROWSER_LIMITS,
            )
            outcome = await self._confinement.run(job)
            if scratch.read(scratch.root / "report") is None:
                cause = results.shorten(outcome.stderr, 400) or results.why_it_ended(job, outcome)
                raise Unavailable(f"{browser} does not start in the sandbox ({cause}). {REMEDY}")
            result = results.read_report(job, outcome, problems)
            result.screenshot = scratch.read(scratch.root / "page.png")
            text = scratch.read(scratch.root / "page.txt")
            controls = Controls()
            with suppress(ValidationError):
                controls = Controls.model_validate_json(scratch.read(scratch.root / "controls.json") or "")
        return result, None if text is None else results.text_of(text), controls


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
    raise Unavailable(f"Chromium is missing. {REMEDY}")


def _program_behind(path: Path) -> Path | None:
    path = path.resolve()
    if not shutil.which(path) or path.name == "snap":
        return None
    with path.open("rb") as file:
        if file.read(2) != b"#!":
            return path
    programs = [(path.parent / name).resolve() for name in BEHIND_SCRIPTS]
    return next(filter(Path.is_file, programs), None)
