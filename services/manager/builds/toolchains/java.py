"""Java, compiled with javac and tested with JUnit 5."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from services.manager.builds.sandbox.confinement import Confinement
from services.manager.builds.sandbox.job import Job, Outcome
from services.manager.builds.sandbox.scratch import Leftovers, Scratch, scratch_copy, write_files
from services.manager.builds.toolchains import results
from services.manager.builds.toolchains.interpreter import INSIDE
from services.manager.builds.toolchains.jdk import Classes, Jdk, find_jdk
from services.manager.builds.toolchains.junit import REMEDY, junit_jars
from services.manager.builds.toolchains.toolchain import (
    RUN_SECONDS,
    TEST_SECONDS,
    Compiled,
    Files,
    Language,
    Ran,
    Tested,
)
from shared.errors import HomecrewError, Unavailable
from shared.settings import Settings

COMPILATIONS_KEPT = 8
MAIN = re.compile(r"\bstatic\s+(?:\w+\s+){0,2}void\s+main\s*\(")
NOT_CODE = re.compile(r'//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*"?')
PACKAGE = re.compile(r"^[ \t]*package\s+([\w.]+)\s*;", re.MULTILINE)
READS_INPUT = re.compile(r"\bSystem\.in\b")
SCANNER_AT_END = re.compile(r"java\.util\.NoSuchElementException.*\n\tat java\.base/java\.util\.Scanner\.")
LIBRARY_FRAME = re.compile(r"^\t(?:at (?:java|jdk)\.[\w.]+/|\.\.\. \d+ more).*\n", re.MULTILINE)
REPEATED_LINE = re.compile(r"^(\tat .*\n)\1+", re.MULTILINE)


class JavaToolchain:
    name: Language = "java"

    def __init__(self, confinement: Confinement, settings: Settings) -> None:
        self._confinement = confinement
        self._settings = settings
        self._found: Jdk | None = None
        # A build compiles the same sources, then runs them on many inputs.
        self._compiled: dict[object, Classes] = {}

    async def missing(self) -> str | None:
        try:
            await self._runner(await junit_jars(self._settings))
        except HomecrewError as error:
            return str(error)
        return None

    def is_source(self, path: str) -> bool:
        return path.endswith(".java") and not self.is_test(path) and not _in_test_folder(path)

    def is_test(self, path: str) -> bool:
        named = re.fullmatch(r"(\w*Tests?|Test[A-Z]\w*)\.java", PurePosixPath(path).name)
        return bool(named) and not path.startswith("src/main/")

    def is_entry_point(self, path: str, content: str) -> bool:
        return self.is_source(path) and bool(MAIN.search(NOT_CODE.sub("", content)))

    def entry_point(self, files: Files) -> str | None:
        entries = [path for path in files if self.is_entry_point(path, results.text_of(files[path]))]
        return min(entries, key=lambda path: (PurePosixPath(path).stem != "Main", path), default=None)

    def test_path(self, source: str) -> str:
        return source.replace("src/main/java/", "src/test/java/", 1).removesuffix(".java") + "Test.java"

    async def compile(self, files: Files) -> Compiled:
        sources = _java(files)
        if not sources:
            return Compiled(ok=False, output="There is no Java file.")
        # The program itself must compile without JUnit, as it does when it is run.
        jars = [] if sources == self._program(files) else await junit_jars(self._settings)
        return (await self._compile(sources, jars)).result.model_copy(deep=True)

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
        nothing = results.nothing_to_start(entry, "a class with public static void main(String[] args)")
        if not entry or entry not in files:
            return nothing
        sources = self._program(files) | {entry: files[entry]}
        classes = await self._compile(sources, [])
        if not classes.result.ok:
            return Ran(ok=False, ending="crashed", output=classes.result.output)
        mains = [
            name for name, code in _classes_of(entry, files, classes).items() if _constant("main") in code
        ]
        if not mains:
            return nothing
        main = min(mains, key=lambda name: name.rpartition(".")[2] != PurePosixPath(entry).stem)
        jdk = await self._jdk()

        async def start(seconds: float, hold_stdin: bool) -> tuple[Job, Outcome]:
            async with scratch_copy(files, None if hold_stdin else left) as scratch:
                job = jdk.job(scratch, "java", [*_class_path(scratch, classes.files), main, *args], seconds)
                job = replace(job, stdin=stdin, hold_stdin=hold_stdin)
                return job, await self._confinement.run(job)

        async def held(seconds: float) -> Outcome:
            return (await start(seconds, True))[1]

        job, outcome = await start(timeout, False)
        needs_input = bool(SCANNER_AT_END.search(outcome.stderr))
        # At the end of input, BufferedReader gives null, and a menu may print itself for ever.
        suspect = outcome.stopped == "output" or (not outcome.ok and "null" in outcome.stderr.lower())
        if (
            suspect
            and not needs_input
            and any(READS_INPUT.search(results.text_of(c)) for c in sources.values())
        ):
            needs_input = await results.waits_for_input(outcome, held)
        errors = REPEATED_LINE.sub(r"\1", LIBRARY_FRAME.sub("", outcome.stderr))
        return results.ran(job, outcome, errors, needs_input=needs_input)

    async def test(
        self, files: Files, *, only: Collection[str] | None = None, timeout: float = TEST_SECONDS
    ) -> Tested:
        with_cases = {path for path in files if self.is_test(path) and _uses_junit(files[path])}
        files, tests, problems = results.chosen_tests(files, only, with_cases.__contains__)
        jars = await junit_jars(self._settings)
        sources = _java(files)
        while tests and not (classes := await self._compile(sources, jars)).result.ok:
            # A test file that does not compile must not keep the others from running.
            broken = classes.errors
            if not broken or not set(broken) <= set(tests):
                broken = dict.fromkeys(tests, classes.result.output)
            problems += [results.unloadable(path, error) for path, error in broken.items()]
            tests = [path for path in tests if path not in broken]
            sources = {path: content for path, content in sources.items() if path not in broken}
        if not tests:
            return results.tally(problems)
        chosen = [
            part for path in tests for name in _classes_of(path, files, classes) for part in (name, path)
        ]
        runner = await self._runner(jars)
        async with scratch_copy(files) as scratch:
            path = _class_path(scratch, classes.files | runner.files, jars)
            arguments = [*path, "-ea", "homecrew.RunTests", str(scratch.root / "report"), *chosen]
            job = (await self._jdk()).job(scratch, "java", arguments, timeout, jars)
            return results.read_report(job, await self._confinement.run(job), problems)

    def _program(self, files: Files) -> dict[str, str | bytes]:
        """A class such as TestScore is named like a test, and may still be part of the program."""
        return {
            path: content
            for path, content in _java(files).items()
            if self.is_source(path) or not (_in_test_folder(path) or _uses_junit(content))
        }

    async def _jdk(self) -> Jdk:
        self._found = self._found or await find_jdk(self._settings.environ.get("JAVA_HOME"))
        return self._found

    async def _runner(self, jars: Sequence[Path]) -> Classes:
        runner = await self._compile({"RunTests.java": (INSIDE / "RunTests.java").read_bytes()}, jars)
        if not runner.result.ok:
            cause = runner.result.output.partition("\n")[0]
            raise Unavailable(f"javac and JUnit 5 do not work together here ({cause}). {REMEDY}")
        return runner

    async def _compile(self, sources: Files, jars: Sequence[Path]) -> Classes:
        key = (frozenset(sources.items()), tuple(jars))
        classes = self._compiled.pop(key, None)
        classes = classes or await (await self._jdk()).compile(self._confinement, sources, jars)
        if classes.result.ok:
            self._compiled[key] = classes
            if len(self._compiled) > COMPILATIONS_KEPT:
                del self._compiled[next(iter(self._compiled))]
        return classes


def _java(files: Files) -> dict[str, str | bytes]:
    return {path: content for path, content in files.items() if path.endswith(".java")}


def _uses_junit(content: str | bytes) -> bool:
    return bool(re.search(r"\borg\.junit\b|@Test\b", results.text_of(content)))


def _in_test_folder(path: str) -> bool:
    return path.startswith(("src/test/", "test/", "tests/"))


def _constant(text: str) -> bytes:
    """Text as a class file's constant pool holds it."""
    return b"\x01" + len(text.encode()).to_bytes(2) + text.encode()


def _classes_of(source: str, files: Files, classes: Classes) -> dict[str, bytes]:
    """The classes that a source file gave, by full name. Each names its source file."""
    package = PACKAGE.search(results.text_of(files[source]))
    found = {
        path.removesuffix(".class").replace("/", "."): code
        for path, code in sorted(classes.files.items())
        if _constant(PurePosixPath(source).name) in code
    }
    return {
        name: code
        for name, code in found.items()
        if name.rpartition(".")[0] == (package[1] if package else "")
    }


def _class_path(scratch: Scratch, classes: Files, jars: Sequence[Path] = ()) -> list[str]:
    """Lay out the classes. JUnit comes first, so that no class of the project can stand in for it."""
    folder = scratch.root / "classes"
    write_files(folder, classes)
    resources = [scratch.project / "src" / part / "resources" for part in ("main", "test")]
    return ["-cp", ":".join(map(str, [*jars, folder, *resources]))]
