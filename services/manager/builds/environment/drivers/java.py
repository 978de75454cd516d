"""Java. Programs and examples run on javac alone, and so do the tests of a project with no build tool."""

import ast
import json
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from services.manager.builds.environment.drivers.commands import CASE_SECONDS, Driver
from services.manager.builds.environment.drivers.junit import junit_jars, maven_mirror
from services.manager.builds.environment.packages import without_password
from services.manager.builds.environment.reports import case
from services.manager.builds.environment.results import Call, Called, Case, Compiled
from services.manager.builds.environment.sandbox.scratch import read_plain
from services.manager.builds.environment.toolchain import JAVA_PACKAGE
from services.manager.builds.repository.tree import Tree

# Runs are short, so a quick start counts for more than peak speed.
FLAGS = ("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xmx1g", "-Dfile.encoding=UTF-8")
JAVA = f'java {" ".join(FLAGS)} -Djava.awt.headless=true -Djava.io.tmpdir="$TMPDIR" -Duser.home="$HOME"'
JAVAC = f"javac -J{' -J'.join(FLAGS)} -g -proc:none -nowarn -encoding UTF-8 -Xmaxerrs 20"
RESOURCES = "src/main/resources:src/test/resources"
USES_JUNIT = re.compile(r"\borg\.junit\b|@Test\b")


class Java(Driver):
    async def prepare(self, tree: Tree) -> None:
        bench = self.bench
        if self.toolchain.needs_manifest:
            mirror = bench.settings.maven_url or maven_mirror(bench.home / ".m2/settings.xml")
            bench.variables["MIRROR"] = without_password(mirror or "")
            return await super().prepare(tree)
        jars = await junit_jars(bench.settings)
        bench.reads += jars
        bench.variables |= {"JUNIT": ":".join(map(str, jars)), "JAVA": " ".join(["java", *FLAGS])}
        return None

    async def compile(self, tree: Tree) -> Compiled:
        files = [path for path in tree.names if path.endswith(".java")]
        if self.toolchain.needs_manifest or not files:
            return Compiled(ok=True)
        return await self._javac(tree, files)

    async def _javac(self, tree: Tree, files: Sequence[str], options: str = "") -> Compiled:
        """Into $CACHE/classes, unless they are there: a build compiles once, then runs on many inputs."""
        key = repr((tree.base, tree.key, files, options)).encode()
        if read_plain(self.scratch.cache / "key") == key:
            return Compiled(ok=True)
        (self.bench.tools / "key").write_bytes(key)
        uses_junit = not self.toolchain.needs_manifest and not all(
            self._is_program(tree, one) for one in files
        )
        script = f"""rm -rf "$CACHE/key" "$CACHE/classes" && mkdir "$CACHE/classes" &&
            {JAVAC} -d "$CACHE/classes" -cp "$CACHE/classes{":$JUNIT" * uses_junit}" {options} "$@" &&
            cat {shlex.quote(str(self.bench.tools))}/key > "$CACHE/key" """
        return await self.compiled(tree, script, *(str(self.scratch.project / path) for path in files))

    def _is_program(self, tree: Tree, path: str) -> bool:
        """A class such as TestScore is named like a test, and may still be part of the program."""
        is_named_so = self.toolchain.is_test(path) and "test/" not in path and "tests/" not in path
        return self.toolchain.is_source(path) or (
            is_named_so and not USES_JUNIT.search(tree.text(path) or "")
        )

    async def _program(self, tree: Tree, *files: str) -> Compiled:
        if self.toolchain.needs_manifest:  # Only what these need, since the rest may need dependencies.
            roots = {path.partition("src/main/java/")[0] + "src/main/java" for path in files if path in tree}
            return await self._javac(tree, files, f"-sourcepath {shlex.quote(':'.join(sorted(roots)))}")
        program = [path for path in tree.names if path.endswith(".java") and self._is_program(tree, path)]
        return await self._javac(tree, sorted({*program, *files}))

    async def start_command(self, tree: Tree, entry: str) -> str | Compiled:
        if not (compiled := await self._program(tree, entry)).ok:
            return "" if self.toolchain.needs_manifest else compiled
        file, package = PurePosixPath(entry), _package(tree, entry)
        classes = (self.scratch.cache / "classes" / package.replace(".", "/")).glob("*.class")
        # A class file names its source file and its methods.
        marks = [b"\x01" + len(word).to_bytes(2) + word for word in (file.name.encode(), b"main")]
        mains = [one.stem for one in classes if all(mark in (read_plain(one) or b"") for mark in marks)]
        main = min(mains, key=lambda name: (name != file.stem, name), default="")
        return main and f'exec {JAVA} -cp "$CACHE/classes:{RESOURCES}" {shlex.quote(package + main)} "$@"'

    async def test(self, tree: Tree, command: str, only: Sequence[str], seconds: float) -> list[Case]:
        if self.toolchain.needs_manifest or command != self.toolchain.test:
            return await super().test(tree, command, only, seconds)
        files = [path for path in tree.names if path.endswith(".java")]
        tests = [path for path in files if self.toolchain.is_test(path) and not self._is_program(tree, path)]
        problems = []
        while tests and not (compiled := await self._javac(tree, files)).ok:
            if not compiled.broken or not set(compiled.broken) <= set(tests):
                return [Case(id=command, name=command, status="failed", message=compiled.output)]
            # A test file that does not compile must not keep the others from running.
            for path in compiled.broken:
                errors = re.findall(
                    rf"(?m)^{re.escape(path)}:.*\n?(?:(?!.*\.java:\d).+\n?)*", compiled.output
                )
                problems.append(case(path, "", "failed", "".join(errors) or compiled.output))
                tests.remove(path)
                files.remove(path)
        wanted = {item.partition("::")[0] for item in only} & set(tree.names)
        classes = [
            _package(tree, path) + PurePosixPath(path).stem for path in tests if path in wanted or not wanted
        ]
        if not classes:
            return problems
        self.bench.variables["CLASSES"] = "|".join(map(re.escape, classes)) if wanted else ".*"
        self.bench.variables["LIMIT"] = f"{min(CASE_SECONDS, seconds / 3) * 1000:.0f}ms"
        return problems + await super().test(tree, command, only, seconds)

    async def call(self, tree: Tree, calls: Sequence[Call], seconds: float) -> list[Called] | str:
        """Only static methods that take and return plain values can be called without guessing."""
        plans = [await self._plan(tree, call) for call in calls]
        known = [(number, *plan) for number, plan in enumerate(plans) if isinstance(plan, tuple)]
        results = [
            plan if isinstance(plan, Called) else Called(got="it did not return in time") for plan in plans
        ]
        # One caller for each package, so that methods need not be public.
        for package in {_package(tree, path) for _, path, _ in known}:
            chosen = [(number, path, code) for number, path, code in known if _package(tree, path) == package]
            body = "".join(f"show({number}, () -> {code});" for number, _, code in chosen)
            caller = self.bench.tools / f"{tree.key}{abs(hash(body))}" / "HomecrewCalls.java"
            caller.parent.mkdir(exist_ok=True)
            caller.write_text(f"package {package[:-1]};" * bool(package) + CALLER.replace("CALLS", body))
            compiled = await self._program(tree, str(caller), *sorted({path for _, path, _ in chosen}))
            if not compiled.ok and self.toolchain.needs_manifest and "does not exist" in compiled.output:
                return await super().call(tree, calls, seconds)
            if not compiled.ok:
                return compiled.output.replace(f"tools/{caller.parent.name}/", "")
            command = f'exec {JAVA} -cp "$CACHE/classes:{RESOURCES}" {package}HomecrewCalls'
            _, outcome = await self.bench.run(command, 3 + seconds * len(chosen))
            for number, raised, got in re.findall(r"\0(\d+) (\S*) ([^\0]*)\0", outcome.stdout):
                results[int(number)] = _called(calls[int(number)], raised.split(",")[:-1], got)
        return results

    async def _plan(self, tree: Tree, call: Call) -> tuple[str, str] | Called:
        """The file that has the method and the call in Java, or else the result."""
        owner, _, method = call.function.rpartition(".")
        values: list[object] = [None]
        with suppress(SyntaxError, ValueError):
            values = [
                *ast.literal_eval(f"[{call.code.partition('(')[2][:-1]}]"),
                ast.literal_eval(call.result or "0"),
            ]
        if not (
            call.expects and method.isidentifier() and all(isinstance(v, int | float | str) for v in values)
        ):
            return Called(tried=False)
        found = [m for m in await tree.search(rf"\b{method} ?\(", "-E") if self.toolchain.is_source(m.path)]
        if not found and (not owner or any(PurePosixPath(path).stem == owner for path in tree.names)):
            return Called(got=f"there is no method {method}")
        for path in sorted(
            {match.path for match in found}, key=lambda path: (Path(path).stem != owner, path)
        ):
            declared = re.findall(
                rf"(?<!private )\bstatic [^=;(]*\b{method} ?\(([^()]*)\)", tree.text(path) or ""
            )
            for kinds in (re.findall(r"(\w+)(?:\.\.\.)? +\w+ *(?:,|$)", one) for one in declared):
                if len(kinds) == len(values) - 1 or len(declared) == 1:
                    literals = map(_literal, values[:-1], [*kinds, *[""] * len(values)], strict=False)
                    return path, f"{PurePosixPath(path).stem}.{method}({', '.join(literals)})"
        return Called(tried=False)


CALLER = r"""class HomecrewCalls {
    public static void main(String[] args) { CALLS System.exit(0); }
    static void show(int number, java.util.concurrent.Callable<Object> call) {
        String kinds = "", got;
        try { got = "" + call.call(); } catch (Throwable error) {
            for (Class<?> c = error.getClass(); c != null; c = c.getSuperclass()) kinds += c.getSimpleName() + ",";
            got = error.getClass().getSimpleName() + ": " + error.getMessage();
        }
        System.out.println("\0" + number + " " + kinds + " " + got + "\0");
    }
}"""


def _called(call: Call, raised: Sequence[str], got: str) -> Called:
    if raised or call.raises:
        return Called(ok=call.raises in raised, got=got[:200], answer=None if raised else got)
    wanted = ast.literal_eval(call.result or "0")
    ok = got == (wanted if isinstance(wanted, str) else json.dumps(wanted))
    with suppress(ValueError):
        ok = ok or (not isinstance(wanted, bool | str) and abs(float(got) - wanted) <= 1e-6)
    return Called(ok=ok, got=got[:200], answer=got)


def _package(tree: Tree, path: str) -> str:
    """With its last dot."""
    found = JAVA_PACKAGE.search(tree.text(path) or "")
    return f"{found[1]}." if found else ""


def _literal(value: object, kind: str) -> str:
    written = json.dumps(value)
    if isinstance(value, str):
        return f"{written}.charAt(0)" if kind in ("char", "Character") and len(value) == 1 else written
    suffixes = {"float": "f", "double": "d", **({"long": "L"} if isinstance(value, int) else {})}
    return written + ("" if isinstance(value, bool) else suffixes.get(kind.lower(), ""))
