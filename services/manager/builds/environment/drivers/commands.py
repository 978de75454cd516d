"""Compiling, starting and testing by a toolchain's commands. Other drivers add what data cannot say."""

import re
import shlex
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from services.manager.builds.environment import coverage, packages
from services.manager.builds.environment.drivers.bench import Bench
from services.manager.builds.environment.reports import READERS, Report
from services.manager.builds.environment.results import (
    BrokenEnvironment,
    Call,
    Called,
    Case,
    Compiled,
    Ending,
    Ran,
    Rewrite,
    Screened,
    Tested,
    Trace,
)
from services.manager.builds.environment.sandbox.job import MIB, Job, Limits, Outcome
from services.manager.builds.environment.sandbox.scratch import empty, read_plain
from services.manager.builds.environment.toolchain import Runner, matches
from services.manager.builds.environment.wording import PLACE, relative, shorten, tidy, why_it_ended
from services.manager.builds.repository.history import History
from services.manager.builds.repository.tree import Tree
from shared.errors import InvalidInput

BUILD_SECONDS = 900.0
# The longest that one test may take, where the runner can stop one.
CASE_SECONDS = 30.0
READS_INPUT = r"\binput\(|\bstdin\b|System\.in\b"
INPUT_ENDED = re.compile(
    r"EOFError: EOF when reading a line\s*\Z|NoSuchElementException.*\n.*util\.Scanner\."
)
type RunTests = Callable[[Sequence[str]], Awaitable[Tested]]


class Driver:
    def __init__(self, bench: Bench) -> None:
        self.bench, self.toolchain, self.scratch = bench, bench.toolchain, bench.scratch

    async def prepare(self, tree: Tree) -> None:
        """Take the owner's package cache if it has all that is needed, else fetch."""
        bench, toolchain = self.bench, self.toolchain
        if not toolchain.packages:
            return
        stubs = {path: b"" for path in tree.names if matches(toolchain.stubs, path)}
        files = self.manifests(tree) | stubs
        own = (bench.home / toolchain.packages).resolve()
        bench.variables |= {"PACKAGES": own, "CARGO_SOURCES": packages.cargo_sources(bench.home)}
        if not files or not toolchain.fetch:
            return
        if toolchain.warm:
            bench.variables["WARM"] = await bench.fetch({}, toolchain.warm) / ".packages"
        lacking = ""
        if not bench.fetched(files, toolchain.fetch).exists():
            _, outcome = await bench.run(toolchain.resolve, BUILD_SECONDS)
            said = relative(outcome.stdout + outcome.stderr, self.scratch.project).split("\n")
            lacking = shorten(next((line for line in said if re.search(toolchain.broken, line)), ""), 600)
            if outcome.ok or not lacking:
                return
        try:
            bench.variables["PACKAGES"] = await bench.fetch(files) / ".packages"
        except BrokenEnvironment as error:
            raise BrokenEnvironment(f"{lacking}\n{error}") from error

    def manifests(self, tree: Tree) -> dict[str, bytes]:
        found = (path for path in tree.names if self.toolchain.is_manifest(path))
        return {path: tree.read(path) or b"" for path in found}

    def link(self) -> None:
        """Put back into the copy what a clean one lacks."""

    async def check(self) -> None:
        """Raise unless the tools work in the sandbox."""
        await self.prepare(Tree(History(self.scratch.root), "", {}))
        _, outcome = await self.bench.run(self.toolchain.version, 60)
        if not outcome.ok:
            cause = shorten(outcome.stderr or outcome.stdout, 300)
            title, remedy = self.toolchain.title, self.toolchain.remedy
            raise BrokenEnvironment(f"{title} does not start in the sandbox ({cause}). {remedy}")

    async def install(self, package: str) -> None:
        raise InvalidInput(
            f"Packages are not installed by name for {self.toolchain.title}. Use the manifest."
        )

    async def compile(self, tree: Tree) -> Compiled:
        changed = [path for path in tree.changes if path in tree and path.endswith(self.toolchain.suffixes)]
        if not changed or not self.toolchain.compile:
            return Compiled(ok=True)
        return await self.compiled(tree, self.toolchain.compile, *changed)

    async def compiled(self, tree: Tree, command: str, *args: str) -> Compiled:
        job, outcome = await self.bench.run(command, BUILD_SECONDS, *args)
        if outcome.ok:
            return Compiled(ok=True)
        said = relative(outcome.stderr, self.scratch.project)
        broken = sorted({path for path in re.findall(r"(?m)^(.+?):(?:\d+:| cannot)", said) if path in tree})
        said = re.sub(r"(?m)^ *\^\n", "", said) or why_it_ended(job, outcome)
        return Compiled(ok=False, output=shorten(said), broken=broken)

    async def start_command(self, tree: Tree, entry: str) -> str | Compiled:
        """Empty if `entry` cannot be started, or why it does not compile."""
        named = f"ENTRY={shlex.quote(entry)}\n"
        if self.toolchain.build and not (built := await self.compiled(tree, named + self.toolchain.build)).ok:
            return built
        return self.toolchain.start and named + self.toolchain.start

    async def start(
        self, tree: Tree, entry: str, args: Sequence[str], stdin: str, seconds: float
    ) -> Ran | None:
        command = await self.start_command(tree, entry)
        if isinstance(command, Compiled):
            return Ran(ok=False, ending="crashed", output=command.output)
        if not command:
            return None
        job, outcome = await self.bench.run(command, seconds, *args, stdin=stdin, limits=Limits(output=MIB))
        needs_input = not outcome.ok and bool(INPUT_ENDED.search(outcome.stderr[-5000:]))
        # At the end of its input a menu may print itself for ever, and Java's readers give null.
        is_suspect = outcome.stopped == "output" or (not outcome.ok and "null" in outcome.stderr.lower())
        if is_suspect and not needs_input and await tree.search(READS_INPUT, "-E"):
            held = replace(job, hold_stdin=True, seconds=outcome.seconds * 2 + 1)
            needs_input = (await self.bench.confinement.run(held)).stopped == "time"
        ending: Ending = "never_ends" if outcome.stopped in ("time", "output") else "crashed"
        notes = [tidy(outcome.stderr, tree, self.scratch.project), why_it_ended(job, outcome)]
        if outcome.ok:
            ending, notes = "finished", notes[:1]
        elif needs_input:
            ending, notes = "needs_input", ["The program asked for more input than it was given."]
        printed = shorten(relative(outcome.stdout, self.scratch.project), 2000 if outcome.ok else 1000)
        output, code = (
            "\n".join(filter(None, [printed, *notes])),
            None if outcome.stopped else outcome.exit_code,
        )
        return Ran(ok=outcome.ok, ending=ending, output=output, stdout=outcome.stdout, exit_code=code)

    async def call(self, tree: Tree, calls: Sequence[Call], seconds: float) -> list[Called] | str:
        return [Called(tried=False) for _ in calls]

    async def trace(
        self, tree: Tree, failing: Sequence[str], passing: Sequence[str], run: RunTests
    ) -> dict[str, Trace]:
        """One run for the failing tests and one for the others, each under the name of its first."""
        traces: dict[str, Trace] = {}
        for tests in filter(None, (failing, passing) if self.toolchain.coverage else ()):
            folder = self.bench.variables["COVERAGE"] = self.scratch.temp / f"coverage-{len(traces)}"
            folder.mkdir(exist_ok=True)
            try:
                await run(tests)
            finally:
                del self.bench.variables["COVERAGE"]
            texts = [read_plain(file) or b"" for file in folder.glob("*")]
            lines = coverage.READERS[self.toolchain.coverage](texts, tree, self.scratch.project)
            traces[tests[0]] = Trace(dict.fromkeys(lines, 1.0))
            if not traces[failing[0]].lines:
                return {}
        return traces

    async def screen(
        self,
        rewrites: Sequence[Rewrite],
        targets: Sequence[Case],
        guards: Sequence[str],
        seconds: float,
        run: RunTests,
    ) -> dict[int, Screened | None]:
        return dict.fromkeys(range(len(rewrites)))

    def expand(self, tree: Tree, command: str) -> str:
        """`command` as it is run."""
        return command

    def runners(self, command: str) -> list[Runner]:
        return [runner for runner in self.toolchain.runners if re.search(runner.match, command)]

    def reports(self, tree: Tree, command: str) -> bool:
        return bool(self.runners(self.expand(tree, command)))

    def screenshot(self) -> bytes | None:
        return None

    async def test(self, tree: Tree, command: str, only: Sequence[str], seconds: float) -> list[Case]:
        """The cases of one test command, with their messages as the runner gave them."""
        script = self.expand(tree, command)
        runners = self.runners(script)
        for runner in runners:
            selection = runner.only if only and command == self.toolchain.test else ""
            chosen = _selection(selection, only).replace("\\", "\\\\")
            script = re.sub(runner.match, runner.command.replace("{only}", chosen), script)
        empty(self.scratch.reports)
        job, outcome = await self.bench.run(f"exec 2>&1\n{script}", seconds)
        cases = self.read(tree, [runner.report for runner in runners], job, outcome)
        has_failed = any(case.status == "failed" for case in cases or ())
        if cases is None and runners and outcome.ok and not any(map(self.toolchain.is_test, tree.names)):
            return []
        if cases is not None and (has_failed or outcome.ok):
            return cases
        if not runners and outcome.ok:
            return [Case(id=command, name=command, status="passed")]
        return [*(cases or ()), self.failure(tree, command, job, outcome)]

    def read(self, tree: Tree, kinds: Sequence[str], job: Job, outcome: Outcome) -> list[Case] | None:
        """None if a runner left no report."""
        project, cases = self.scratch.project, []
        cut_short = f"{why_it_ended(job, outcome)} The tests had not finished."
        for kind in dict.fromkeys(kinds):
            suffix = {"lines": "jsonl", "jest": "json", "junit": "xml"}.get(kind)
            files = sorted(self.scratch.reports.rglob(f"*.{suffix}"))
            if self.toolchain.reports:
                modules = {project / PurePosixPath(path).parent for path in self.manifests(tree)}
                files += sorted(file for module in modules for file in module.glob(self.toolchain.reports))
            texts = [(read_plain(file) or b"").decode(errors="replace") for file in files]
            texts = [text.replace(f"file://{project}/", "").replace(f"{project}/", "") for text in texts]
            found = READERS[kind](Report(tree, texts, outcome.stdout, cut_short))
            if found is None:
                return None
            cases += found
        return cases if kinds else None

    def failure(self, tree: Tree, command: str, job: Job, outcome: Outcome) -> Case:
        """A run that failed with no test to blame."""
        said = re.sub(
            r"(?m)^(error.*)\n +--> (\S+)$", r"\2: \1", outcome.stdout
        )  # Rust puts the place second.
        message = tidy(said, tree, self.scratch.project)
        if outcome.stopped or not PLACE.search(message):
            message += f"\n{why_it_ended(job, outcome)}{' It left no report of its tests.' * outcome.ok}"
        return Case(id=command, name=command, status="failed", message=message.strip())


def _selection(template: str, only: Sequence[str]) -> str:
    """A runner's options for at least these cases. Empty, and so all, where it cannot be told."""
    files, _, names = zip(*(item.partition("::") for item in only), strict=True) if only else ((), (), ())
    if not all(PurePosixPath(file).suffix for file in files) or ("name" in template and not all(names)):
        return ""
    parts = [re.split(" > |/", name) for name in names]
    return template.format(
        files=shlex.join(sorted(set(files))),
        names=shlex.join(names),
        name_pattern=_any_of(one[0] for one in parts),
        last_name_pattern=_any_of(name.rpartition(" > ")[2] for name in names),
        classes=shlex.quote(",".join(sorted({PurePosixPath(file).stem for file in files}))),
    )


def _any_of(names: Iterable[str]) -> str:
    return shlex.quote("|".join(sorted({re.sub(r"[\\^$.|?*+()[\]{}/]", r"\\\g<0>", name) for name in names})))
