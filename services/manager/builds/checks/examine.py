"""Running every check that applies to a version of the project."""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from services.manager.builds.assignment import Assignment
from services.manager.builds.checks.evidence import Version
from services.manager.builds.checks.pretence import does_something, gutted, recites
from services.manager.builds.checks.starting import try_starting
from services.manager.builds.checks.trials import further_answers, try_examples
from services.manager.builds.toolchains.toolchain import Files, Tested
from shared.builds import Case, Check, CheckKind

MOST_CASES_KEPT = 100


class Examiner:
    def __init__(self, work: Assignment) -> None:
        self._work = work
        self._seen: dict[frozenset[object], Version] = {}
        self._user_tests_are_new: bool | None = None
        # The files without which the program is not what was asked for.
        self.expected: list[str] = []

    async def examine(self, files: Files) -> Version:
        key = frozenset(files.items())
        if key not in self._seen:
            self._seen[key] = await self._examine(files)
        # Attempts with the same text are still separate attempts.
        return replace(self._seen[key], checks=dict(self._seen[key].checks))

    async def why_useless(self, files: Files, path: str) -> str | None:
        """Why a test file proves nothing. One that runs and fails is kept: it may have found a bug."""
        toolchain = self._work.toolchain
        tested = await toolchain.test(files, only=[path])
        if not tested.passed and (not tested.failed or any(case.name == path for case in tested.cases)):
            return f"No test in {path} runs.\n{tested.output}"
        if not tested.passed and re.search(r"NameError|This is not a step|checks nothing", tested.output):
            return f"The tests in {path} are themselves broken.\n{tested.output}"
        if toolchain.name == "java" and "assert" not in str(files[path]):
            return f"{path} asserts nothing."
        emptied = await toolchain.test({**files, **gutted(self._work.sources(files))}, only=[path])
        if tested.passed and emptied.passed >= tested.passed and not tested.failed:
            return f"{path} passes even when the program does nothing. Test the project's real code."
        return None

    async def _examine(self, files: Files) -> Version:
        work, version = self._work, Version(files)
        sources = work.sources(files)
        has_code = any(does_something(path, code) for path, code in sources.items())
        version.add(Check(kind="code", ok=has_code, summary="" if has_code else "There is no working code."))
        present = {PurePosixPath(path).name for path in files}
        if has_code and (missing := [p for p in self.expected if PurePosixPath(p).name not in present]):
            version.add(Check(kind="code", ok=False, summary=f"{', '.join(missing)} was not written."))
        if not sources:
            return version
        program = {path: content for path, content in files.items() if not work.toolchain.is_test(path)}
        compiled = await work.toolchain.compile(program)
        summary = "It compiles." if compiled.ok else "It does not compile."
        version.add(Check(kind="compile", ok=compiled.ok, summary=summary, output=compiled.output))
        version.broken = compiled.broken
        if not compiled.ok:
            return version
        if work.user_tests:
            version.add(
                _counted("user_tests", "Your", await work.toolchain.test(files, only=work.user_tests))
            )
            version.user_tests_are_new = await self._are_user_tests_new()
        await self._try_examples(version)
        if not (work.is_function and version.faults):
            await try_starting(work, version)
        if team_tests := work.team_tests(files):
            version.add(
                _counted("team_tests", "The team's", await work.toolchain.test(files, only=team_tests))
            )
            is_rerun = work.order.phase in ("verify", "test")
            version.team_tests_are_new = is_rerun or any(files[p] != work.base.get(p) for p in team_tests)
        return version

    async def _are_user_tests_new(self) -> bool:
        work = self._work
        if self._user_tests_are_new is None:
            self._user_tests_are_new = (
                bool(work.order.tests or work.order.phase or not work.sources(work.base))
                or not (await work.toolchain.test(work.base, only=work.user_tests)).ok
            )
        return self._user_tests_are_new

    async def _try_examples(self, version: Version) -> None:
        work = self._work
        if not (trials := await try_examples(work, version.files)):
            return
        problems = [trial.problem for trial in trials if trial.problem]
        passed = len(trials) - len(problems)
        summary = f"The request's examples: {passed} of {len(trials)} pass."
        code = list(work.sources(version.files).values())
        if work.toolchain.name == "python" and any(recites(work.calls, text) for text in code):
            summary, passed = "The code merely returns the examples.", 0
            problems = ["Work the result out for any input, with no special case for an example."]
        counts = {"found": len(trials), "passed": passed, "failed": len(trials) - passed}
        output = "\n".join(problems[:3])
        version.add(Check(kind="examples", ok=not problems, summary=summary, output=output, **counts))
        results = {trial.expected.strip() for trial in trials}
        if not work.is_function:  # With no further inputs to try, only a result that is computed counts.
            results = {one for one in results if not any(one.strip("'") in text for text in code)}
        version.different_results = len(results)
        if work.is_function and not problems and not version.satisfies_user:
            version.answers = await further_answers(work, version.files)


def _counted(kind: CheckKind, whose: str, tested: Tested) -> Check:
    summary = f"{whose} tests: {tested.found} found, {tested.passed} passed, {tested.failed} failed."
    counts = {"found": tested.found, "passed": tested.passed, "failed": tested.failed}
    worst_first = sorted(tested.cases, key=lambda case: case.status != "failed")
    cases = [Case(name=case.name, status=case.status) for case in worst_first[:MOST_CASES_KEPT]]
    output = "" if tested.ok else tested.output
    return Check(kind=kind, ok=tested.ok, summary=summary, output=output, cases=cases, **counts)
