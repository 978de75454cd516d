"""The repository's own tests, before and after a change."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from services.manager.builds.assignment import Assignment
from services.manager.builds.environment.results import BrokenEnvironment, Case, Tested
from services.manager.builds.repository.mutations.excerpt import Excerpt, Statement
from services.manager.builds.repository.outline import Definition, definitions
from services.manager.builds.repository.tree import Tree
from services.manager.builds.repository.words import words
from shared import builds
from shared.builds import Check, CheckKind

MOST_CASES_KEPT = 100
FAILURES_SHOWN = 3
MOST_TEST_LINES = 16
_CHECK = re.compile(r"\s*(?:self\.)?(?:assert|expect\()")
_ABOUT_TESTS = re.compile(
    r"(?i)\b(?:failing|broken) tests?\b"
    r"|\b(?:make|get|until|so)(?: (?!sure|still|existing|other)\w+){0,3} tests? (?:to )?pass"
)
_PARAMETERS = re.compile(r"(?s)(?<=\w)\[.*\]\Z")
_FIGURES = re.compile(r"0x[\da-f]{6,}|\d[\d:. T-]{7,}")
_ASKS_FOR_MORE = re.compile(
    r"(?i)\W*(?:please )?(?:add|allow|create|give|implement|let|make|support|write)\b"
)
_ABOUT_A_BUG = re.compile(r"(?i)\b(?:fix|bugs?|repair|mend|wrong|broken|crash(?:es)?|fails|incorrect)\b")


@dataclass(frozen=True)
class Comparison:
    fixed: list[Case]
    # Each passed before, and now fails, skips or is gone.
    broken: list[Case]
    # Each must pass, and does not.
    unmet: list[Case]
    # Each seems to be about the request, and fails still.
    related: list[Case]


@dataclass(frozen=True)
class Suite:
    work: Assignment
    before: Tested

    def require_environment(self) -> None:
        """Tests that fail for want of a package or the network say nothing of the code."""
        lacking = [case for case in self.before.cases if case.needs and case not in self.required]
        is_all_there_is = not self.before.passed or self.work.order.fix
        if lacking and is_all_there_is and not (self.required or self.work.is_new):
            needs = "; ".join(list(dict.fromkeys(case.needs or "" for case in lacking))[:5])
            raise BrokenEnvironment(
                f"The tests fail for what this machine lacks, not for the code: {needs}. "
                "Install that where the tests find it, or give a check command that leaves them out."
            )

    @cached_property
    def required(self) -> list[Case]:
        """The failing tests that the user has asked to have passed."""
        work = self.work
        is_all = work.order.fix or work.is_new or bool(_ABOUT_TESTS.search(work.request))
        return [
            case
            for case in self.before.cases
            if case.status == "failed"
            and (
                case.file in work.given_tests
                or (is_all and not case.needs)
                or (work.given_tests and not case.file)
            )
        ]

    @cached_property
    def _related(self) -> set[str]:
        asked = words(self.work.request)
        failing = [case for case in self.before.cases if case.status == "failed" and not case.needs]
        return {
            case.id
            for case in failing[:MOST_CASES_KEPT]
            if not asked or asked & words(case.id) or len(asked & words(source_of(case, self.work.base))) > 1
        }

    @property
    def describes_a_bug(self) -> bool:
        """A feature may well be wanted for what happens when something fails."""
        return bool(_ABOUT_A_BUG.search(self.work.request)) and not _ASKS_FOR_MORE.match(self.work.request)

    @cached_property
    def telling(self) -> list[str]:
        """The failing tests that would be evidence about this request if they passed."""
        required, is_bug = {case.id for case in self.required}, bool(_ABOUT_A_BUG.search(self.work.request))
        failing = (case for case in self.before.cases if case.status == "failed")
        return [
            c.id for c in failing if c.id in required or c.id in self._related or (is_bug and not c.needs)
        ]

    def compare(self, after: Tested) -> Comparison:
        was = {case.id: case for case in self.before.cases}
        now, required, telling = (
            _by_earlier_id(after.cases, was),
            {case.id for case in self.required},
            set(self.telling),
        )
        # A file that failed to load, or code that failed to compile, was one case and now is all of its own.
        gone = [case for case in was.values() if case.status == "failed" and case.id not in now]
        wholes = {
            case.id: case.file if case.id == case.file else None for case in gone if "::" not in case.id
        }
        in_place_of = {file: name for name, file in wholes.items()}
        origin = {
            name: name if name in was else in_place_of.get(case.file) or in_place_of.get(None)
            for name, case in now.items()
        }
        answered = {wholes[name] for name in origin.values() if name in wholes}
        vanished = [case for case in gone if case.id not in wholes or wholes[case.id] not in answered]
        turned = [case for case in now.values() if (old := origin[case.id]) and was[old].status == "failed"]
        failing = [
            case
            for case in turned
            if case.status == "failed" or (case.status == "skipped" and case.id in was)
        ]
        passing = {case.id for case in now.values() if case.status == "passed"}
        lost = [case for case in was.values() if case.status == "passed" and case.id not in passing]
        # What has newly failed to load explains the cases that are gone, and can be run again.
        causes = [case for case in now.values() if case.status == "failed" and not origin[case.id]]
        unmet = [case for case in (*failing, *vanished) if origin.get(case.id, case.id) in required]
        return Comparison(
            fixed=[case for case in turned if case.status == "passed" and origin[case.id] in telling],
            broken=[*causes, *(_explained(case, now) for case in lost)],
            unmet=[_explained(case, now) for case in unmet],
            related=[case for case in failing if origin[case.id] in self._related],
        )

    def rewritten(self, tree: Tree) -> list[Case]:
        """Tests that stand among the program's own lines may be added to, and not changed."""
        files, pattern = {case.file for case in self.before.cases}, self.work.toolchain.inline_tests
        found = []
        for path in (path for path in tree.changes if path in files and not self.work.is_judge(path)):
            old, new = (
                "\n".join(re.findall(pattern, one.text(path) or "")).split() for one in (tree.original, tree)
            )
            remaining = iter(new)
            if not all(word in remaining for word in old):
                message = "Its own tests were changed. Change the program, not its tests."
                found.append(Case(id=path, name=path, file=path, status="failed", message=message))
        return found


def _by_earlier_id(cases: Sequence[Case], was: Mapping[str, Case]) -> dict[str, Case]:
    """A case's parameters may hold the time or an address, so such cases of one test are matched in order."""
    ids, gone = {case.id for case in cases}, defaultdict(list)
    for name in reversed(list(was)):
        if name not in ids:
            # One that failed must still be the same case, and so may differ in its figures alone.
            gone[
                _PARAMETERS.sub("", name) if was[name].status == "passed" else _FIGURES.sub("0", name)
            ].append(name)
    found = {}
    for case in cases:
        earlier = (
            [] if case.id in was else gone[_FIGURES.sub("0", case.id)] or gone[_PARAMETERS.sub("", case.id)]
        )
        name = earlier.pop() if earlier else case.id
        found[name] = case if name == case.id else case.model_copy(update={"id": name})
    return found


def _explained(case: Case, now: dict[str, Case]) -> Case:
    if case.id in now and now[case.id].status == "failed":
        return now[case.id]
    message = "It is skipped now." if case.id in now else "It no longer runs."
    return case.model_copy(update={"status": "failed", "message": message})


def source_of(case: Case, tree: Tree) -> str:
    """The test's own lines, if they can be found."""
    test = _definition_of(case, tree)
    return "\n".join((tree.text(case.file) or "").split("\n")[test.start - 1 : test.end]) if test else ""


def failing_lines(case: Case, tree: Tree) -> str:
    """The statement of the test that failed, with the one that holds it. All of the test if that is not known."""
    lines = (tree.text(case.file) or "").split("\n")
    around = [one for one in _statements(case, tree) if one.start <= case.line <= one.end][-2:]
    return "\n".join(lines[around[0].start - 1 : around[-1].end]) if around else source_of(case, tree)


def source_up_to_failure(case: Case, tree: Tree) -> str:
    """The test without its decorators, the checks that it passed and most of what it never reached."""
    test, lines = _definition_of(case, tree), (tree.text(case.file) or "").split("\n")
    if not test or not test.start <= case.line <= test.end:
        return source_of(case, tree)
    statements = [one for one in _statements(case, tree) if one.start >= test.body]
    ends = [one.end for one in statements if one.start <= case.line <= one.end][-1:] or [case.line]
    ends += [one.end for one in statements if one.start == one.end > ends[0]][:1]
    checks = (one for one in statements if one.end < case.line and _CHECK.match(lines[one.start - 1]))
    passed = {number for one in checks for number in range(one.start, one.end + 1)}
    body = [
        lines[n - 1] for n in range(test.header + 1, ends[-1] + 1) if n not in passed and lines[n - 1].strip()
    ]
    return "\n".join([lines[test.header - 1], *body[-MOST_TEST_LINES:]])


def _statements(case: Case, tree: Tree) -> list[Statement]:
    test = _definition_of(case, tree)
    return Excerpt(case.file, tree.text(case.file) or "", test.header, test.end).statements if test else []


def _definition_of(case: Case, tree: Tree) -> Definition | None:
    listed = definitions(case.file, tree.text(case.file) or "")
    name = re.split(r"[\[(/]", case.name)[0].rpartition("::")[2]
    found = [one for one in listed if one.name in (name, case.name)]
    found = found or [one for one in listed if case.name.endswith(f" {one.name}")]
    return max(
        found,
        key=lambda one: (
            one.start <= case.line <= one.end,
            sum(part in case.id for part in one.qualified.split(".")),
        ),
        default=None,
    )


def failures(cases: Iterable[Case]) -> str:
    """One fault often fails many cases with the same words."""
    different: dict[str, Case] = {}
    for case in cases:
        different.setdefault(case.message, case)
    return "\n\n".join(
        f"FAILED {case.id}\n{case.message}" for case in list(different.values())[:FAILURES_SHOWN]
    )


def counted(
    kind: CheckKind, whose: str, cases: Sequence[Case], faults: Sequence[Case], note: str = ""
) -> Check:
    tested = Tested(ok=False, cases=list(cases))
    worst_first = sorted(cases, key=lambda case: case.status != "failed")[:MOST_CASES_KEPT]
    return Check(
        kind=kind,
        ok=not faults and tested.passed > 0,
        summary=f"{whose} tests: {tested.found} found, {tested.passed} passed, {tested.failed} failed.{note}",
        output=failures(faults),
        cases=[builds.Case(name=case.name, status=case.status) for case in worst_first],
        found=tested.found,
        passed=tested.passed,
        failed=tested.failed,
    )
