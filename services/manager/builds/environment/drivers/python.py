"""Python, tested with pytest in the owner's virtual environment or in one made from the manifests."""

import asyncio
import json
import re
import shlex
import sys
import time
from collections.abc import Awaitable, Sequence
from contextlib import nullcontext, suppress
from pathlib import PurePosixPath

from pydantic import BaseModel, TypeAdapter, ValidationError

from services.manager.builds.environment import coverage
from services.manager.builds.environment.drivers.bench import INSIDE, Bench
from services.manager.builds.environment.drivers.commands import CASE_SECONDS, Driver, RunTests
from services.manager.builds.environment.drivers.interpreter import Interpreter, installed
from services.manager.builds.environment.drivers.requirements import pyproject, requirements
from services.manager.builds.environment.needs import UNBUILT
from services.manager.builds.environment.results import (
    BrokenEnvironment,
    Call,
    Called,
    Case,
    Compiled,
    Rewrite,
    Screened,
    Trace,
)
from services.manager.builds.environment.sandbox.scratch import empty, read_plain
from services.manager.builds.environment.toolchain import module_of
from services.manager.builds.environment.wording import NOT_RUN, tidy, why_it_ended
from services.manager.builds.repository.tree import Tree
from shared.errors import InvalidInput

PACKAGE = re.compile(r"[A-Za-z0-9][\w.-]{0,99}(?<!\.whl)(?<!\.zip)(?<!\.gz)(?:==[\w.]+)?")
UNITTEST = re.compile(r"\S*python[\d.]* -m unittest\b([^;&|)>]*)")
IN_THE_VENV = re.compile(
    r"(?<!\S)(?:(?:uv|poetry|pdm|pipenv) run |(?:source|\.) \S*/activate *(?:&&|;)|(?:\./)?\.?venv/bin/)"
)
SCREEN_CASE_SECONDS = 3


class _Answer(BaseModel):
    number: int
    result: Screened | None


class Python(Driver):
    def __init__(self, bench: Bench) -> None:
        super().__init__(bench)
        # What the plugin is to do beside testing, and the files in which it has answered.
        self._task: dict[str, object] = {}
        self._answers: dict[str, str] = {}

    async def prepare(self, tree: Tree) -> None:
        bench, project, owner = self.bench, self.scratch.project, self.bench.owner
        # One that the repository itself holds could name any folder as its Python's.
        venvs = (
            owner / name
            for name in (".venv", "venv")
            if owner and not {name, f"{name}/pyvenv.cfg"} & tree.entries.keys()
        )
        venv = next((one.resolve() for one in venvs if (one / "pyvenv.cfg").is_file()), None)
        empty(bench.tools)
        python = self._python = Interpreter(bench.tools, venv)
        bench.reads += python.reads
        # Packages are read-only here. Where they lack bytecode, all of it goes to the build's cache.
        theirs = venv.glob("lib/*/site-packages/*/__init__.py") if venv else ()
        is_compiled = all(file.with_name("__pycache__").exists() for file in theirs)
        is_compiled &= python.version == sys.version_info[:2]
        bench.variables["BYTECODE"] = "" if is_compiled else self.scratch.cache
        roots = [project, project / "src"]
        (python.site / "0-copy.pth").write_text("".join(f"{root}\n" for root in roots))
        (python.site / "sitecustomize.py").touch()
        python.link(INSIDE.glob("homecrew_*.py"))
        python.script("pytest", "pytest:main")
        code = [path for path in tree.names if self.toolchain.is_source(path)]
        self._own = {module_of(path) for path in code if "." not in module_of(path)}
        # Packages that lie deeper, as in lib/ or a monorepo, replace an installed copy of themselves.
        packages = {PurePosixPath(path).parent for path in code if path.endswith("/__init__.py")}
        try:
            needed, for_tests = ([], []) if venv else requirements(tree)
        except (TypeError, AttributeError) as error:
            raise BrokenEnvironment(
                f"A manifest lists its dependencies wrongly ({error}). Mend it."
            ) from error
        if not venv and any(not re.fullmatch(r"pytest(?:>.*)?", name) for name in (*needed, *for_tests)):
            files = {"needed.txt": "\n".join(needed).encode(), "tests.txt": "\n".join(for_tests).encode()}
            # Tests often need none of the tools for development, and a failure says so if they do.
            with nullcontext() if needed else suppress(BrokenEnvironment):
                venv = await bench.fetch(files, args=[str(python.real)]) / ".venv"
        for package in packages if venv else ():
            is_top = package.parent not in packages and package.name not in self._own
            if venv and is_top and any(venv.glob(f"lib/*/site-packages/{package.name}")):
                python.link([project / package])
        if venv:
            python.layer(venv, {str(owner): str(project)} if owner else {}, self._own)
        if not (python.site / "_pytest").exists():
            if python.version >= (3, 11):
                python.link(await asyncio.to_thread(installed, "pytest"))
            else:
                await self.install("pytest")
        self._describe(pyproject(tree).get("project", {}))
        bench.reads += [path for path in python.reads if not path.is_relative_to(project)]

    def _describe(self, project: dict[str, object]) -> None:
        """What installing the project would add: its metadata and its commands."""
        name, scripts = re.sub(r"\W+", "_", str(project.get("name", ""))).lower(), project.get("scripts")
        if name and not any(self._python.site.glob(f"{name}-*-info", case_sensitive=False)):
            folder = self._python.site / f"{name}-0.dist-info"
            folder.mkdir()
            (folder / "METADATA").write_text(
                f"Name: {project['name']}\nVersion: {project.get('version', UNBUILT)}\n"
            )
        for script, function in scripts.items() if isinstance(scripts, dict) else ():
            if re.fullmatch(r"\w[\w.-]*", script):
                self._python.script(script, str(function))

    async def install(self, package: str) -> None:
        if not PACKAGE.fullmatch(package):
            raise InvalidInput(
                f"{package[:80]!r} is not a package's name. Give one such as requests==2.32.0."
            )
        files = {"needed.txt": package.encode(), "tests.txt": b""}
        self._python.layer(
            await self.bench.fetch(files, args=[str(self._python.real)]) / ".venv", {}, self._own
        )

    async def start_command(self, tree: Tree, entry: str) -> str | Compiled:
        is_module = "/" in entry and re.search(r"(?m)^from +\.", tree.text(entry) or "")
        return f'exec python {shlex.join(["-m", module_of(entry)] if is_module else [f"./{entry}"])} "$@"'

    async def call(self, tree: Tree, calls: Sequence[Call], seconds: float) -> list[Called] | str:
        sources = list(filter(self.toolchain.is_source, tree.names))
        names = {name for call in calls for name in re.findall(r"\b[A-Za-z_]\w*(?=[(.])", call.code)}
        found = await tree.search(rf"^\s*(def |class )?({'|'.join(names) or '_'})\b\s*[(:=]", "-E")
        found = [match for match in found if self.toolchain.is_source(match.path)]
        wanted = {match.path for match in found if not match.text[:1].isspace()}
        wanted |= {path for path in sources if module_of(path).rpartition(".")[2] in names}
        # "deposit(5) returns 5" speaks of an object that nothing here makes.
        methods = {name for match in found for name in re.findall(r"^\s+def (\w+)\(self\b", match.text)}
        methods -= {name for match in found for name in re.findall(r"^def (\w+)", match.text)}
        has_setup = not all(call.expects for call in calls)
        tried = [has_setup or call.function.split(".")[-1] not in methods for call in calls]
        wanted |= {path for path in tree.changes if path in sources and not wanted}
        task = {
            "modules": [
                module_of(path) for path in sorted(wanted, key=lambda path: (path in tree.changes, path))
            ],
            "calls": [
                c.model_dump() | {"seconds": seconds} for c, one in zip(calls, tried, strict=True) if one
            ],
        }
        command = 'exec python "$INSIDE/probe.py"'
        job, outcome = await self.bench.run(command, 10 + seconds * len(calls), stdin=json.dumps(task))
        with suppress(ValidationError, IndexError):
            results = TypeAdapter(list[Called]).validate_json(outcome.stdout.rstrip().rpartition("\n")[2])
            return [results.pop(0) if one else Called(tried=False) for one in tried]
        return tidy(outcome.stderr, tree, self.scratch.project) or why_it_ended(job, outcome)

    def expand(self, tree: Tree, command: str) -> str:
        def for_pytest(found: re.Match[str]) -> str:
            words = re.sub(r"(?:-t|--top-level-directory)[ =]\S+", "", found[1])
            pattern = re.search(r"(?:-p|--pattern)[ =](\S+)", words)
            places = [
                word for word in words.replace(pattern[0] if pattern else "\0", "").split() if word[0] != "-"
            ]
            for number, place in enumerate(places):
                parts = place.split(".")
                for length in range(1, len(parts) + 1):
                    if (file := "/".join(parts[:length]) + ".py") in tree and place != file:
                        places[number] = "::".join([file, *parts[length:]])
            options = f"-o python_files={pattern[1] if pattern else "'test*.py'"}"
            return f"pytest {options} {' '.join(place for place in places if place != 'discover')} "

        return IN_THE_VENV.sub("", UNITTEST.sub(for_pytest, command))

    async def test(self, tree: Tree, command: str, only: Sequence[str], seconds: float) -> list[Case]:
        """A test that takes the process down fails, and pytest starts again with those that are left."""
        done: dict[str, Case] = {}
        deadline = time.time() + seconds
        plan = {"only": [item for item in only if item.partition("::")[0] in tree], "limit": CASE_SECONDS}
        plan |= {"deadline": deadline, "reports": str(self.scratch.reports), **self._task}
        plan["strict"] = not any(map(self.toolchain.is_manifest, tree.names))
        if only and not plan["only"]:
            return []
        while True:
            (self._python.site / "homecrew_plan.json").write_text(json.dumps(plan | {"done": list(done)}))
            cases = await super().test(tree, command, only, deadline + 2 - time.time())
            stack = (read_plain(self.scratch.reports / "stack") or b"").decode(errors="replace")
            for name in self._answers:
                self._answers[name] += (read_plain(self.scratch.reports / name) or b"").decode(
                    errors="replace"
                )
            known = len(done)
            for case in cases:
                if case.message.endswith("The tests had not finished.") and stack:
                    frames = "\n".join(reversed(re.findall(r'(?m)^  File ".*', stack)))
                    case.message = f"{frames}\nThe test was stopped: it was still running at its time limit."
                if case.message != NOT_RUN:
                    done[case.id] = case
            has_ended = b'"id": "end"' in (read_plain(self.scratch.reports / "pytest.jsonl") or b"")
            if (
                has_ended
                or "screen" in plan
                or len(done) == known
                or command in done
                or time.time() >= deadline
            ):
                return [*done.values(), *(case for case in cases if case.id not in done)]

    async def trace(
        self, tree: Tree, failing: Sequence[str], passing: Sequence[str], run: RunTests
    ) -> dict[str, Trace]:
        lines, details = await self._asked(
            {"trace": list(failing)}, run([*passing, *failing]), "lines", "traces"
        )
        return coverage.pytest_traces(lines, details)

    async def screen(
        self,
        rewrites: Sequence[Rewrite],
        targets: Sequence[Case],
        guards: Sequence[str],
        seconds: float,
        run: RunTests,
    ) -> dict[int, Screened | None]:
        stops = {case.id: case.line for case in targets}
        task = {
            "versions": [one.model_dump() for one in rewrites],
            "targets": stops,
            "slowest": SCREEN_CASE_SECONDS,
        }
        task["deadline"] = time.time() + seconds
        (rows,) = await self._asked({"screen": task}, run([*stops, *guards]), "screened")
        found: dict[int, Screened | None] = {}
        for row in rows.split("\n"):
            with suppress(ValidationError):
                answer = _Answer.model_validate_json(row)
                found[answer.number] = answer.result
        return found or await super().screen(rewrites, targets, guards, seconds, run)

    async def _asked(self, task: dict[str, object], running: Awaitable[object], *files: str) -> list[str]:
        self._task, self._answers = task, dict.fromkeys(files, "")
        try:
            await running
            return list(self._answers.values())
        finally:
            self._task, self._answers = {}, {}
