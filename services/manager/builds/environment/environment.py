"""The one way to compile, start and test a version of the code, whatever its language."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from services.manager.builds.environment import leftovers
from services.manager.builds.environment.drivers.bench import Bench
from services.manager.builds.environment.drivers.commands import Driver, RunTests
from services.manager.builds.environment.drivers.java import Java
from services.manager.builds.environment.drivers.node import Node
from services.manager.builds.environment.drivers.python import Python
from services.manager.builds.environment.results import (
    BrokenEnvironment,
    Call,
    Called,
    Case,
    Compiled,
    Leftovers,
    Ran,
    Rewrite,
    Screened,
    Shell,
    Tested,
    Trace,
)
from services.manager.builds.environment.sandbox.confinement import Confinement, Turn
from services.manager.builds.environment.sandbox.scratch import empty, scratch_folder
from services.manager.builds.environment.suite import machine_fault, run_suite
from services.manager.builds.environment.toolchain import OTHER, TOOLCHAINS, Toolchain
from services.manager.builds.environment.web.driver import Web
from services.manager.builds.environment.wording import relative, shorten, why_it_ended
from services.manager.builds.repository.copy import Copy
from services.manager.builds.repository.tree import Tree
from shared.errors import Failed, HomecrewError
from shared.settings import Settings
from shared.tracing import span

DRIVERS = {"commands": Driver, "python": Python, "java": Java, "node": Node, "web": Web}
RUN_SECONDS = 10.0


class Environment:
    """One copy of the code for a whole build. Calls take turns."""

    def __init__(self, toolchain: Toolchain, driver: Driver, copy: Copy, checks: Sequence[str]) -> None:
        self.toolchain = toolchain
        self._driver, self._scratch, self._copy, self._checks = driver, driver.scratch, copy, checks
        self._lock = asyncio.Lock()
        self._is_prepared = self._is_tainted = self._has_worked = False
        self._installed: list[str] = []

    async def prepare(self, tree: Tree) -> None:
        """Get what the manifests of `tree` name. Without this call, the original's count."""
        async with self._lock:
            await self._prepare(tree)

    async def install(self, package: str) -> str:
        """After `prepare`."""
        async with self._lock:
            await self._driver.install(package)
            self._installed.append(package)
            self._is_tainted = True
        return f"{package} is installed for this build. Name it in the project's manifest too."

    async def compile(self, tree: Tree) -> Compiled:
        async with self._at(tree):
            return await self._driver.compile(tree)

    async def test(self, tree: Tree, only: Sequence[str] = (), seconds: float | None = None) -> Tested:
        async with self._at(tree):
            with span("run tests"):
                result = await run_suite(self._driver, self._copy, self._checks, tree, only, seconds)
        self._has_worked |= result.passed > 0 and not tree.changes
        if self._has_worked or result.passed or not (problem := machine_fault(result, self._driver)):
            return result
        # The code may have caused it, unless the original fails in the same way.
        if tree.changes:
            await self.test(tree.original, (), seconds)
            self._has_worked = True
            return result
        raise BrokenEnvironment(f"The tests cannot run here:\n{problem}\n{self._driver.toolchain.remedy}")

    async def trace(
        self, tree: Tree, failing: Sequence[str], passing: Sequence[str], seconds: float
    ) -> dict[str, Trace]:
        """By test. Empty for a toolchain that has no coverage."""
        async with self._at(tree):
            traces = await self._driver.trace(tree, failing, passing, self._runner(tree, seconds))
        for trace in traces.values():
            trace.lines = {place: weight for place, weight in trace.lines.items() if place[0] in tree}
        return traces

    async def screen(
        self,
        tree: Tree,
        rewrites: Sequence[Rewrite],
        targets: Sequence[Case],
        guards: Sequence[str],
        seconds: float,
    ) -> dict[int, Screened | None]:
        """Try each on the failing `targets`, and one that gains on the passing `guards`, far faster than `test`.

        By each one's number. None for one that cannot be tried in this way; absent are those
        that time left out, and all after the first that passes.
        """
        async with self._at(tree):
            return await self._driver.screen(
                rewrites, targets, guards, seconds, self._runner(tree, seconds + 60)
            )

    def _runner(self, tree: Tree, seconds: float) -> RunTests:
        return lambda only: run_suite(self._driver, self._copy, self._checks, tree, only, seconds)

    async def start(
        self,
        tree: Tree,
        *,
        entry: str | None = None,
        args: Sequence[str] = (),
        stdin: str = "",
        seconds: float = RUN_SECONDS,
        left: Leftovers | None = None,
    ) -> Ran:
        """A program goes on from the files in `left`, and leaves its own there. A page takes `stdin` as steps."""
        entry, ran = entry or self.toolchain.entry_point(tree), None
        if entry and entry in tree:
            async with self._at(tree):
                if left:
                    leftovers.lay_out(left, self._scratch)
                ran = await self._driver.start(tree, entry, args, stdin, seconds)
                if left:
                    changes = await self._copy.modified(tree)
                    await asyncio.to_thread(
                        leftovers.collect, left, self._scratch, tree, changes, self.toolchain
                    )
        problem = f"{entry} is not a file that can be started" if entry else "There is nothing to start"
        return ran or Ran(
            ok=False,
            ending="no_entry",
            output=f"{problem}: it takes a program such as {self.toolchain.entry}.",
        )

    async def call(self, tree: Tree, calls: Sequence[Call], seconds: float) -> list[Called] | str:
        """`seconds` is for each call. A text says why the code could not be loaded."""
        if not calls:
            return []
        async with self._at(tree):
            return await self._driver.call(tree, calls, seconds)

    async def shell(self, tree: Tree, command: str, seconds: float) -> Shell:
        async with self._at(tree, trusts_caches=False):
            self._is_tainted = True
            job, outcome = await self._driver.bench.run(f"exec 2>&1\n{command}", seconds)
            changes = dict(await self._copy.modified(tree))
        output = relative(outcome.stdout + outcome.stderr, self._scratch.project)
        output += f"\n{why_it_ended(job, outcome)}" if outcome.stopped else ""
        return Shell(exit_code=outcome.exit_code, output=shorten(output, 100_000), changes=changes)

    async def _prepare(self, tree: Tree) -> None:
        await self._sync(tree, ())
        await self._driver.prepare(tree)
        for package in self._installed:
            await self._driver.install(package)
        self._is_prepared = True

    @asynccontextmanager
    async def _at(self, tree: Tree, trusts_caches: bool = True) -> AsyncIterator[None]:
        async with self._lock:
            if not self._is_prepared:
                await self._prepare(tree.original)
            keep = self._driver.toolchain.keep
            if self._is_tainted and trusts_caches:
                await asyncio.to_thread(empty, self._scratch.cache)
                self._is_tainted, keep = False, ()
            await self._sync(tree, keep)
            await asyncio.to_thread(self._driver.link)
            yield

    async def _sync(self, tree: Tree, keep: Sequence[str]) -> None:
        await asyncio.to_thread(empty, self._scratch.temp, self._scratch.reports)
        try:
            await self._copy.sync(tree, keep)
        except Failed, OSError:  # The code may have locked a folder.
            await asyncio.to_thread(empty, self._scratch.project)
            await self._copy.sync(tree)


class Environments:
    def __init__(
        self, settings: Settings, turn: Turn = nullcontext, confinement: Confinement | None = None
    ) -> None:
        self.confinement = confinement or Confinement([settings.home, Path.home(), Path(".env")], turn=turn)
        self.settings = settings
        self._programs: dict[str, Path] = {}
        self._working: set[str] = set()

    async def missing(self, toolchain: Toolchain) -> str | None:
        """What this machine lacks, confinement included, and how to get it."""
        if toolchain.name not in self._working:
            try:
                async with self.open(toolchain) as environment:
                    await environment._driver.check()
            except HomecrewError as error:
                return str(error)
            self._working.add(toolchain.name)
        return None

    @asynccontextmanager
    async def open(
        self,
        toolchain: Toolchain,
        *,
        owner: Path | None = None,
        private: Mapping[str, bytes] = {},
        checks: Sequence[str] = (),
    ) -> AsyncIterator[Environment]:
        used = toolchain
        if toolchain is OTHER:  # Its checks may still call a runner that is known.
            forms = ((one, form) for one in TOOLCHAINS.values() for form in one.commands)
            used = next((one for one, form in forms if any(form in check.split() for check in checks)), OTHER)
        async with scratch_folder(wait=False) as scratch:
            bench = Bench(
                used, self.settings, self.confinement, scratch, self._programs, owner and owner.resolve()
            )
            await bench.find_programs()
            copy = Copy(scratch.project, scratch.root / "index", private)
            yield Environment(toolchain, DRIVERS[used.driver](bench), copy, checks)
