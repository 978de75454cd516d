"""What the repository's own tests say of a change."""

import re
from pathlib import PurePosixPath

from services.manager.builds.environment.results import Case, Tested
from services.manager.builds.evidence.suite import counted, source_of
from services.manager.builds.job import Job
from services.manager.builds.repository.words import identifiers
from services.manager.reviews.excerpts import Excerpt, function_at
from services.manager.reviews.revisions import Difference
from shared.builds import Check
from shared.reviews import Finding, Proof

Place = tuple[str, int]
MOST_FINDINGS = 10
# One fault may fail thousands of tests. The check still counts them all.
MOST_LOCATED = 100
_PLACE = re.compile(r"(?<![\w./-])([\w./-]++):(\d{1,9})")


async def check(
    job: Job, difference: Difference, tested: Tested, excerpts: list[Excerpt]
) -> tuple[Check, list[Finding]]:
    """`tested` is the run with the change. Only if something fails there are the tests run without it."""
    failing, was = _failed(tested), dict[str, str]()
    if failing:
        was = {case.id: case.status for case in (await job.examiner.test(difference.before)).cases}
    broken = new = [case for case in failing if was.get(case.id) != "failed"]
    if new:  # One that fails only now and then proves nothing.
        still = {case.id for case in _failed(await job.environment.test(difference.after))}
        broken = [case for case in new if case.id in still]
    note = f" {len(failing) - len(new)} fail without the change too." * (len(failing) > len(new))
    note += f" {len(new) - len(broken)} fail only at times." * (len(new) > len(broken))
    by_place: dict[Place, list[Case]] = {}
    changed = _changed_lines(difference, excerpts) if broken else {}
    for case in broken[:MOST_LOCATED]:
        by_place.setdefault(_place(case, difference, changed), []).append(case)
    findings = [
        Finding(
            path=path,
            line=line,
            problem=f"{first.id}{f' and {len(more)} more' * bool(more)}: failing since this change.",
            proved=True,
            proof=Proof(test=first.id, output=first.message),
        )
        for (path, line), (first, *more) in list(by_place.items())[:MOST_FINDINGS]
    ]
    result = counted("user_tests", "Your", tested.cases, broken, note)
    return result.model_copy(update={"ok": not broken}), findings


def places_in(failure: str) -> set[Place]:
    return {(path.removeprefix("./"), int(line)) for path, line in _PLACE.findall(failure)}


def _failed(tested: Tested) -> list[Case]:
    return [case for case in tested.cases if case.status == "failed"]


def _changed_lines(difference: Difference, excerpts: list[Excerpt]) -> dict[Place, str | None]:
    """Each with the name of its function."""
    found = {}
    for excerpt in excerpts:
        text = difference.after.text(excerpt.path) or ""
        for line in excerpt.lines:
            function = function_at(excerpt.path, text, line)
            found[excerpt.path, line] = function.name if function else None
    return found


def _place(case: Case, difference: Difference, changed: dict[Place, str | None]) -> Place:
    """The changed line that the test and its failure have most to do with."""
    told = f"{case.id}\n{case.message}\n{source_of(case, difference.after)}"
    names, traced = identifiers(told), places_in(case.message)
    files = {path for path, _ in traced}

    def likelihood(place: Place) -> tuple[bool, ...]:
        return (
            place in traced,
            changed[place] in names,
            place[0] in files,
            PurePosixPath(place[0]).stem in told,
        )

    return max(changed, key=likelihood, default=(case.file or difference.paths[0], 1))
