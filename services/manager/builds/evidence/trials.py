"""Running the program itself: on the request's examples, and with nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from services.manager.builds.assignment import Assignment
from services.manager.builds.environment.environment import Environment
from services.manager.builds.environment.results import Call, Leftovers
from services.manager.builds.evidence.examples import calls_in
from services.manager.builds.evidence.recital import recites
from services.manager.builds.evidence.runs import Run, runs_in
from services.manager.builds.evidence.variations import further_calls
from services.manager.builds.evidence.version import Version
from services.manager.builds.repository.tree import Tree
from shared.builds import Check

EXAMPLE_SECONDS = 2.0
FURTHER_SECONDS = 0.25
START_SECONDS = 5.0
PAGE_SECONDS = 30.0
_UNCAUGHT = re.compile(r"\w(?:Error|Exception)\b|Traceback|Exception in thread")
_ENDINGS = {
    "finished": "It starts and finishes.",
    "needs_input": "It starts and waits for input.",
    "never_ends": "It starts, and is still running when it is stopped.",
    "crashed": "It crashes when it is started.",
}


@dataclass(frozen=True)
class Trial:
    example: str
    expected: str
    # What happened instead, if it failed.
    problem: str | None


class Trials:
    def __init__(self, work: Assignment, environment: Environment) -> None:
        self._work = work
        self._environment = environment
        self._calls, self._runs = calls_in(work.request), runs_in(work.request)
        # Whether attempts are cheap, and can be compared by calling them.
        self.is_function = bool(
            work.is_new and work.only_file and self._calls and work.toolchain.function_file
        )
        # The examples that passed before the change, and what starting it gave then.
        self._passed_before: set[str] = set()
        self._start_before: Check | None = None

    async def try_examples(self, version: Version) -> None:
        work, tree = self._work, version.tree
        own, unmet, settled = await self._try(tree, self._calls, self._runs), list[Trial](), list[Trial]()
        stated = {trial.example for trial in own}
        for request, was_verified in work.earlier:
            trials = await self._try(tree, calls_in(request), runs_in(request))
            (settled if was_verified else unmet).extend(one for one in trials if one.example not in stated)
            stated |= {trial.example for trial in trials}
        if not tree.changes:
            self._passed_before = {trial.example for trial in (*own, *unmet, *settled) if not trial.problem}
        # The new request may well mean to change what an earlier one settled.
        if lost := [
            trial.problem for trial in settled if trial.problem and trial.example in self._passed_before
        ]:
            version.doubts.append(f"An example of an earlier request no longer holds: {lost[0]}")
        if not (trials := own + unmet):
            return
        problems = [trial.problem for trial in trials if trial.problem]
        passed = len(trials) - len(problems)
        summary = f"The request's examples: {passed} of {len(trials)} pass."
        code = [tree.text(path) or "" for path in work.sources(tree) if path in tree.changes]
        if any(recites(self._calls, text) for text in code):
            summary, passed = "The code merely returns the examples.", 0
            problems = ["Work the result out for any input, with no special case for an example."]
        counts = {"found": len(trials), "passed": passed, "failed": len(trials) - passed}
        version.add(
            Check(kind="examples", ok=not problems, summary=summary, output="\n".join(problems[:3]), **counts)
        )
        results = {trial.expected.strip() for trial in own or unmet}
        if not self.is_function:  # With no further inputs to try, only a result that is computed counts.
            old = "".join(work.base.text(path) or "" for path in tree.changes)
            results = {
                one for one in results if "".join(code).count(one.strip("'")) <= old.count(one.strip("'"))
            }
        version.different_results = len(results)
        version.examples_are_new = any(trial.example not in self._passed_before for trial in own or unmet)
        version.examples_are_telling = bool(results) and not work.is_new
        if self.is_function and not problems and not version.satisfies_user:
            called = await self._environment.call(tree, further_calls(self._calls), FURTHER_SECONDS)
            version.answers = [] if isinstance(called, str) else [one.answer for one in called]

    async def try_starting(self, version: Version) -> None:
        is_page = self._work.toolchain.is_page
        ran = await self._environment.start(version.tree, seconds=PAGE_SECONDS if is_page else START_SECONDS)
        if ran.ending == "no_entry":
            return
        check = Check(
            kind="start", ok=ran.ending != "crashed", summary=_ENDINGS[ran.ending], output=ran.output
        )
        shows_usage = ran.exit_code in (1, 2) and not _UNCAUGHT.search(ran.output)
        if is_page:
            version.screenshot, version.controls = ran.screenshot, ran.controls
            check.ok, check.summary = ran.ok, "The page opens." if ran.ok else "The page has errors."
            if ran.ok and ran.controls.slip:
                check.ok, check.summary = False, "The page crashes when it is used."
                check.output = f"After {', '.join(ran.controls.steps)}:\n{ran.controls.slip}"
        elif not check.ok and (shows_usage or (version.passes("examples") and self._runs)):
            check.ok, check.summary = True, "It starts and needs arguments."
        if not version.tree.changes:
            self._start_before = check
        elif not check.ok and self._start_before and _error(check) == _error(self._start_before):
            return  # An error that the project already had is not the fault of a change.
        version.add(check)

    async def _try(self, tree: Tree, calls: Sequence[Call], runs: Sequence[Run]) -> list[Trial]:
        if self._work.toolchain.is_page:
            return []
        called = await self._environment.call(tree, calls, EXAMPLE_SECONDS) if calls else []
        if isinstance(called, str):
            return [
                Trial(call.code, "", f"Importing the code fails: {called}") for call in calls if call.expects
            ]
        trials = []
        for call, result in zip(calls, called, strict=False):
            if call.expects and result.tried:
                wanted = f"raise {call.raises}" if call.raises else f"return {call.result}"
                problem = None if result.ok else f"{call.code} should {wanted}, but gives {result.got}"
                trials.append(Trial(call.code, call.raises or call.result or "", problem))
        return trials + await self._try_runs(tree, runs)

    async def _try_runs(self, tree: Tree, runs: Sequence[Run]) -> list[Trial]:
        """An example that stands apart may mean a fresh start, or go on from all before it. Either will do."""
        trials, earlier, terminal, whole = [], list[Run](), Leftovers(), Leftovers()
        for run in runs:
            if not run.follows:
                earlier, terminal = [], Leftovers()
            are_alike = terminal == whole
            problem = await self._problem(tree, run, terminal)
            if are_alike:
                whole = replace(terminal)
            elif not await self._problem(tree, run, whole):
                problem = None
            if problem and earlier:
                problem = f"After runs with {', '.join(str(one.args) for one in earlier[-5:])}:\n{problem}"
            if run.output:
                trials.append(Trial(repr((len(earlier), run.args, run.stdin)), run.output, problem))
            earlier.append(run)
        return trials

    async def _problem(self, tree: Tree, run: Run, left: Leftovers) -> str | None:
        stem = PurePosixPath(run.entry).stem
        namesakes = (path for path in self._work.sources(tree) if stem and PurePosixPath(path).stem == stem)
        entry = run.entry if run.entry in tree else next(namesakes, None)
        ran = await self._environment.start(tree, entry=entry, args=run.args, stdin=run.stdin, left=left)
        expected = run.output.split()
        # A program that reads input may well prompt for it first, and again afterwards.
        pattern = r"(?<![\w.-])" + r"\s+".join(map(re.escape, expected)) + r"(?!\w|\.\d)"
        if ran.stdout.split() == expected or (
            (run.stdin or ran.exit_code) and re.search(pattern, ran.stdout)
        ):
            return None
        given = f"arguments {run.args} and " if run.args else ""
        wanted = f"With {given}the input {run.stdin!r} it should print:\n{run.output.strip()}"
        return f"{wanted}\nbut it gives:\n{ran.output.strip()[-400:] or '(nothing)'}"


def _error(check: Check) -> list[str]:
    """Without the line numbers, which a change moves."""
    return re.findall(r"[A-Za-z_]+", check.output) if not check.ok else []
