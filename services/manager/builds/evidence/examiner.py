"""Running every check that applies to a version. Each strategy's work ends here."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from services.manager.builds.assignment import Assignment
from services.manager.builds.environment.environment import Environment
from services.manager.builds.environment.results import Case, Comparison, Tested, Trace
from services.manager.builds.evidence.overfitting import special_cased
from services.manager.builds.evidence.suite import Suite, counted, failures
from services.manager.builds.evidence.trials import Trials
from services.manager.builds.evidence.version import Version
from services.manager.builds.repository.mutations.splice import Splice
from services.manager.builds.repository.outline import definitions, emptied
from services.manager.builds.repository.tree import Tree
from services.manager.builds.repository.words import identifiers
from shared.builds import Check

# A new program needs more tests behind it than a change to one that has its own.
ENOUGH_FOR_A_PROGRAM = 2
# The failing tests that are run by themselves.
MOST_TARGETS = 20
MOST_EMPTIED = 200
TRACE_SECONDS = 30
# For a test that has already been seen to hang.
HUNG_SECONDS = 5
LONG_SHOT = (
    "Your tests pass, but with a change that was found by blind search, and may only fit them. Read it first."
)


class Examiner:
    def __init__(self, work: Assignment, environment: Environment, redact: Callable[[str], str]) -> None:
        self._work = work
        self._environment = environment
        self._redact = redact
        self._versions: dict[str, Version] = {}
        self._runs: dict[object, Tested] = {}
        self._traces: dict[object, dict[str, Trace]] = {}
        # By version, how its behaviour differs from that of the code which it replaces.
        self.comparisons: dict[str, Comparison] = {}
        # Changes that may pass the tests by luck. No version that holds one is vouched for.
        self.long_shots: list[Splice] = []
        self.trials = Trials(work, environment)
        self.suite = Suite(work, Tested(ok=False))
        self.flaky: set[str] = set()
        # The time that a candidate gets for the failing tests alone, since it may well loop for ever.
        self.target_seconds: float | None = None
        # How things stood before the team began. None until that is known.
        self.start: Version | None = None
        # The files without which the result is not what was asked for.
        self.expected = list(work.wanted_files)

    async def begin(self) -> Version:
        """Find how things stand before any model is asked."""
        work = self._work
        await self._environment.prepare(work.base)
        if work.order.repo or work.order.check or any(map(work.toolchain.is_test, work.base.names)):
            self.suite = Suite(work, await self.test(work.base))
            self.suite.require_environment()
            await self._set_flaky_tests_aside()
        self.start = await self.examine(work.base)
        return self.start

    async def examine(self, tree: Tree) -> Version:
        if tree.key not in self._versions:
            version = self._versions[tree.key] = await self._examine(tree)
            for check in version.checks.values():
                check.summary, check.output = self._redact(check.summary), self._redact(check.output)
        # Attempts with the same text are still separate attempts.
        return replace(self._versions[tree.key], checks=dict(self._versions[tree.key].checks))

    async def test(self, tree: Tree, only: Sequence[str] = (), seconds: float | None = None) -> Tested:
        """The same tests never run twice on the same code."""
        if (key := (tree.key, *only)) not in self._runs:
            tested = self._runs[key] = await self._environment.test(tree, only, seconds)
            tested.output = self._redact(tested.output)
            for case in tested.cases:
                case.name, case.message = self._redact(case.name), self._redact(case.message)
        return self._steady(self._runs[key])

    async def trace(self, tree: Tree, failing: Sequence[str], passing: Sequence[str]) -> dict[str, Trace]:
        if (key := (tree.key, *failing)) not in self._traces:
            seconds = min(TRACE_SECONDS, 2 * (self.target_seconds or TRACE_SECONDS))
            self._traces[key] = await self._environment.trace(tree, failing, passing, seconds)
        return self._traces[key]

    async def install(self, package: str) -> str:
        said = await self._environment.install(package)
        self._versions, self._runs = {}, {}
        return said

    async def why_useless(self, tree: Tree, path: str) -> str | None:
        """Why a new test file proves nothing. One that runs and fails is kept: it may have found a bug."""
        cases = await self.cases_in(tree, [path])
        if not cases or all(case.id == path or case.status == "skipped" for case in cases):
            return f"No test in {path} runs.\n{failures(cases)}"
        if all(case.status != "failed" for case in cases) and not await self._proving(tree, [path]):
            return f"{path} passes even without the new code. Test what the request asks for."
        return None

    async def _set_flaky_tests_aside(self) -> None:
        """A test that fails only now and then would pass for proof of any change."""
        work, before = self._work, self.suite.before
        failing = [] if work.is_new else self.suite.telling
        if not failing:
            return
        hangs = all("at its time limit" in case.message for case in before.cases if case.id in failing)
        again = await self.test(
            work.base, failing[:MOST_TARGETS], HUNG_SECONDS if hangs else before.seconds + 5
        )
        self.target_seconds = HUNG_SECONDS if hangs else 3 * again.seconds + 5
        if again.passed:  # They may only need the others to run first.
            again = await self._environment.test(work.base)
            self.flaky = {case.id for case in again.cases if case.status == "passed"} & set(failing)
            self.suite = Suite(work, self._steady(before))

    def _steady(self, tested: Tested) -> Tested:
        return tested.model_copy(
            update={"cases": [case for case in tested.cases if case.id not in self.flaky]}
        )

    async def _examine(self, tree: Tree) -> Version:
        work, version = self._work, Version(tree)
        if any("\n".join(one.lines) in (tree.text(one.path) or "") for one in self.long_shots):
            version.doubts.append(LONG_SHOT)
        self._check_files(version)
        if work.is_new and not work.sources(tree):
            return version
        if tree.changes:
            compiled = await self._environment.compile(tree.with_files(dict.fromkeys(work.new_tests(tree))))
            summary = "It compiles." if compiled.ok else "It does not compile."
            version.add(Check(kind="compile", ok=compiled.ok, summary=summary, output=compiled.output))
            if not compiled.ok:
                return version
        await self._check_suite(version)
        await self.trials.try_examples(version)
        if not work.order.repo and not (self.trials.is_function and version.faults):
            await self.trials.try_starting(version)
        if tests := work.new_tests(tree):
            cases = await self.cases_in(tree, tests)
            version.failing_team_tests = [case for case in cases if case.status == "failed"]
            if self.suite.before.passed and not (version.failing_team_tests or version.faults):
                # A new test may leave something behind that fails the others.
                version.failing_team_tests = self.suite.compare(await self.test(tree)).broken * (
                    not version.doubts
                )
            version.add(counted("team_tests", "The team's", cases, version.failing_team_tests))
            if self.suite.describes_a_bug:
                self._check_fit(version, [case for case in cases if case.status == "passed"])
            enough = ENOUGH_FOR_A_PROGRAM if work.is_new else 1
            is_proof = version.passes("team_tests") and len(await self._proving(tree, tests)) >= enough
            version.team_tests_prove |= is_proof
        return version

    def _check_files(self, version: Version) -> None:
        work, tree, summary = self._work, version.tree, ""
        if work.order.phase not in ("verify", "test") and not (work.order.fix or self.suite.required):
            summary = "" if set(tree.changes) - set(work.new_tests(tree)) else "Nothing was changed."
        if work.is_new and not work.sources(tree):
            summary = "No usable code was written."
        elif tree.changes and work.order.phase not in ("verify", "test"):
            version.missing = [path for path in self.expected if not _is_written(path, tree)]
            summary = " ".join([summary, *(f"{path} was not written." for path in version.missing)]).strip()
        version.add(Check(kind="code", ok=not summary, summary=summary))
        lost = _names(tree.original, list(tree.changes)) - _names(tree, list(tree.changes))
        if lost := {
            name for name in lost if not (name.rpartition(".")[2].startswith("_") or work.may_remove(name))
        }:
            version.doubts.append(
                f"It removes {', '.join(sorted(lost)[:10])}, which the request does not ask for."
            )

    async def _check_suite(self, version: Version) -> None:
        work, suite, tree = self._work, self.suite, version.tree
        if not (suite.before.cases or work.given_tests or self.flaky):
            if work.order.fix:
                version.doubts.append("No tests were found, so there is nothing to fix.")
            return
        # The judge is the one that the owner left, so that no change to it earns a pass.
        tree = tree.with_files(dict.fromkeys(work.new_tests(tree)))
        judges = [path for path in tree.changes if work.is_judge(path) or work.toolchain.is_manifest(path)]
        tested = await self.test(tree.with_files({path: work.base.read(path) for path in judges}))
        found = suite.compare(tested)
        faults = [*found.unmet, *found.broken]
        if judges:
            as_changed = suite.compare(await self.test(tree))
            if faults and not (as_changed.unmet or as_changed.broken):
                version.doubts.append(f"The tests pass only with its change to {', '.join(judges)}.")
            faults = [*as_changed.unmet, *as_changed.broken]
        if scripts := sorted(work.check_scripts.intersection(tree.changes).difference(judges)):
            version.doubts.append(f"It changes {', '.join(scripts)}, which is all that the check runs.")
        if rewritten := suite.rewritten(tree):
            faults, found = rewritten, replace(found, fixed=[], broken=rewritten)
        version.failing = faults or ([] if found.fixed else found.related)
        version.fixed = sum(case.file not in work.teams_files for case in found.fixed)
        version.team_tests_prove = len(found.fixed) > version.fixed and not found.related
        version.broken, version.by_exit_code = len(found.broken), tested.by_exit_code
        version.tests_were_asked_for = bool(suite.required)
        note = f" {len(found.fixed)} failed before and pass now." * bool(found.fixed)
        note += f" The change breaks {len(found.broken)}." * bool(found.broken)
        note += f" Left out, as they fail only at times: {', '.join(sorted(self.flaky)[:3])}." * bool(
            self.flaky
        )
        if (compared := self.comparisons.get(version.tree.key)) and compared.inputs:
            note += f" Old and new code differ on {compared.changed} of {compared.inputs} other inputs."
            version.doubts += [f"The new code raises {self._redact(compared.crash)}."] * bool(compared.crash)
        self._check_fit(version, found.fixed)
        check = counted("user_tests", "Your", tested.cases, faults, note)
        # A suite in which nothing passed before is no guard, and no fault of this change.
        check.ok = not faults and (check.ok or not work.given_tests)
        version.add(check)
        if work.order.fix and not suite.required:
            version.doubts.append("No test fails, so there is nothing to fix.")

    def _check_fit(self, version: Version, passing: Sequence[Case]) -> None:
        value = (
            special_cased(version.tree, passing[:MOST_TARGETS]) if passing and not self._work.is_new else None
        )
        if value and value not in self._work.request:
            version.doubts.append(f"It makes a special case of the test's value {self._redact(value)}.")

    async def cases_in(self, tree: Tree, files: Sequence[str]) -> list[Case]:
        """Some runners run all their tests, and name no file."""
        tested, known = await self.test(tree, files), {case.id for case in self.suite.before.cases}
        return [
            case
            for case in tested.cases
            if case.file in files
            or tested.by_exit_code
            or not (case.id in known or case.file in self._work.base)
        ]

    async def _proving(self, tree: Tree, files: Sequence[str]) -> set[str]:
        """The cases that pass, and fail both on the code as it was and when its new functions do nothing."""
        work = self._work
        is_of_old_code = work.is_new or work.order.phase == "test"
        sources = [path for path in work.sources(tree) if is_of_old_code or path in tree.changes]
        if work.order.repo and is_of_old_code:
            mentioned = identifiers("\n".join(tree.text(path) or "" for path in files))
            sources = [path for path in sources if PurePosixPath(path).stem in mentioned]
        hollow = {}
        for path in sources[:MOST_EMPTIED]:
            added = _names(tree, [path], "function") - _names(work.base, [path], "function")
            if is_of_old_code or added:
                hollow[path] = emptied(path, tree.text(path) or "", None if is_of_old_code else added)
        without = [tree.with_texts(hollow)] if hollow else []
        if not (is_of_old_code and hollow):
            without.append(work.base.with_files({path: tree.read(path) for path in files}))
        proving = {case.id for case in await self.cases_in(tree, files) if case.status == "passed"}
        for other in without:
            proving -= {case.id for case in await self.cases_in(other, files) if case.status == "passed"}
        return proving


def _is_written(path: str, tree: Tree) -> bool:
    """A new file may have gone into a package's folder."""
    return path in tree.changes or (
        path not in tree and any(one.endswith(f"/{path}") for one in tree.changes)
    )


def _names(tree: Tree, paths: Sequence[str], *kinds: str) -> set[str]:
    found = set()
    for path in paths:
        listed = definitions(path, tree.text(path) or "")
        functions = {one.qualified for one in listed if one.kind == "function"}
        outer = (one for one in listed if one.qualified.rpartition(".")[0] not in functions)
        found |= {one.qualified for one in outer if one.kind in (kinds or ("function", "class"))}
    return found
