"""Python, tested with pytest."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from services.manager.builds.sandbox.confinement import Confinement
from services.manager.builds.sandbox.job import Job, Outcome
from services.manager.builds.sandbox.scratch import Leftovers, Scratch, as_bytes, scratch_copy
from services.manager.builds.toolchains import results
from services.manager.builds.toolchains.interpreter import (
    INSIDE,
    PYTHON_ENV,
    installed,
    make_environment,
)
from services.manager.builds.toolchains.toolchain import (
    COMPILE_SECONDS,
    RUN_SECONDS,
    TEST_SECONDS,
    Compiled,
    Files,
    Language,
    Ran,
    Tested,
)
from shared.errors import Unavailable

ENTRY_NAMES = ("main.py", "__main__.py", "app.py", "cli.py")
MAIN_GUARD = re.compile(r"""^if +__name__ *== *["']__main__["']""", re.MULTILINE)
RELATIVE_IMPORT = re.compile(r"^from +\.", re.MULTILINE)
READS_INPUT = re.compile(r"\binput\(|\bstdin\b")
FRAME = re.compile(r'^  File "([^"\n]*)", line \d+.*\n(?:    .*\n)*', re.MULTILINE)
MARKERS = re.compile(r"^ +[~^]+\n", re.MULTILINE)


class PythonToolchain:
    name: Language = "python"

    def __init__(self, confinement: Confinement) -> None:
        self._confinement = confinement

    async def missing(self) -> str | None:
        try:
            await asyncio.to_thread(installed, "pytest")
            _, outcome = await self._start({}, ["-c", ""], COMPILE_SECONDS)
        except Unavailable as error:
            return str(error)
        if not outcome.ok:
            cause = results.shorten(outcome.stderr, 300)
            return f"Python does not start in the sandbox ({cause}). Run Homecrew on your system's Python."
        return None

    def is_source(self, path: str) -> bool:
        file = PurePosixPath(path)
        for_tests = file.parts[0] in ("tests", "test") or file.name == "conftest.py"
        return file.suffix == ".py" and not for_tests and not self.is_test(path)

    def is_test(self, path: str) -> bool:
        return bool(re.fullmatch(r"(test_.*|.*_test|tests?)\.py", PurePosixPath(path).name))

    def is_entry_point(self, path: str, content: str) -> bool:
        named = PurePosixPath(path).name in ENTRY_NAMES[:2]
        return self.is_source(path) and (named or bool(MAIN_GUARD.search(content)))

    def entry_point(self, files: Files) -> str | None:
        sources = [path for path in files if self.is_source(path)]
        entries = [path for path in sources if self.is_entry_point(path, results.text_of(files[path]))]
        # A lone script needs no guard.
        candidates = entries or (sources if len(sources) == 1 else [])
        return min(candidates, key=_likelihood, default=None)

    def test_path(self, source: str) -> str:
        parts = PurePosixPath(source.removeprefix("src/")).parts
        return f"tests/test_{'_'.join(parts)}"

    async def compile(self, files: Files) -> Compiled:
        paths = sorted(path for path in files if path.endswith(".py"))
        if not paths:
            return Compiled(ok=False, output="There is no Python file.")
        job, outcome = await self._start(files, ["-I", INSIDE / "check_syntax.py", *paths], COMPILE_SECONDS)
        output = outcome.stderr or ("" if outcome.ok else results.why_it_ended(job, outcome))
        return Compiled(ok=outcome.ok, output=results.shorten(output), broken=outcome.stdout.splitlines())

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
            return results.nothing_to_start(entry, 'main.py, or a file with if __name__ == "__main__"')
        command = [f"./{entry}", *args]
        if "/" in entry and RELATIVE_IMPORT.search(results.text_of(files[entry])):
            command[:1] = ["-m", entry.removeprefix("src/").removesuffix(".py").replace("/", ".")]
        job, outcome = await self._start(files, command, timeout, stdin, left=left)
        errors = _own_frames(results.relative(outcome.stderr, job.scratch).replace('File "./', 'File "'))
        needs_input = errors.rstrip().endswith("EOFError: EOF when reading a line")
        if outcome.stopped == "output" and any(
            READS_INPUT.search(results.text_of(c)) for c in files.values()
        ):

            async def held(seconds: float) -> Outcome:
                return (await self._start(files, command, seconds, stdin, hold_stdin=True))[1]

            needs_input = await results.waits_for_input(outcome, held)
        return results.ran(job, outcome, errors, needs_input=needs_input)

    async def test(
        self, files: Files, *, only: Collection[str] | None = None, timeout: float = TEST_SECONDS
    ) -> Tested:
        files, tests, problems = results.chosen_tests(files, only, self.is_test)
        if not tests:
            return results.tally(problems)
        pytest = await asyncio.to_thread(installed, "pytest")
        async with scratch_copy(files) as scratch:
            command = ["-P", INSIDE / "run_pytest.py", scratch.root / "report", *tests]
            job = _job(scratch, command, timeout, pytest)
            outcome = await self._confinement.run(job)
            problems += [
                results.unloadable(path, "The code changed this test file while it ran.")
                for path in tests
                if scratch.read(scratch.project / path) != as_bytes(files[path])
            ]
            return results.read_report(job, outcome, problems)

    async def _start(
        self,
        files: Files,
        arguments: Sequence[str | Path],
        seconds: float,
        stdin: str = "",
        hold_stdin: bool = False,
        left: Leftovers | None = None,
    ) -> tuple[Job, Outcome]:
        async with scratch_copy(files, left) as scratch:
            job = _job(scratch, arguments, seconds)
            env = {**job.env, "PYTHONPATH": f"{scratch.project}:{scratch.project / 'src'}"}
            job = replace(job, env=env, stdin=stdin, hold_stdin=hold_stdin)
            return job, await self._confinement.run(job)


def _job(scratch: Scratch, arguments: Sequence[object], seconds: float, modules: Sequence[Path] = ()) -> Job:
    python, reads = make_environment(scratch, modules)
    env = {**PYTHON_ENV, "PATH": f"{python.parent}:/usr/bin:/bin"}
    return Job([python, *map(str, arguments)], scratch, seconds, reads, env)


def _likelihood(path: str) -> tuple[int, int, str]:
    name = PurePosixPath(path).name
    return ENTRY_NAMES.index(name) if name in ENTRY_NAMES else len(ENTRY_NAMES), path.count("/"), path


def _own_frames(errors: str) -> str:
    """A traceback with only the project's frames."""
    return MARKERS.sub(
        "", FRAME.sub(lambda frame: "" if frame[1].startswith(("/", "<")) else frame[0], errors)
    )
