"""Running each test command, and making one result of their cases."""

import re
import time
from collections import Counter
from collections.abc import Sequence

from services.manager.builds.environment.drivers.commands import Driver
from services.manager.builds.environment.needs import needs
from services.manager.builds.environment.results import (
    Case,
    Tested,
)
from services.manager.builds.environment.wording import PLACE, tally, tidy
from services.manager.builds.repository.copy import Copy
from services.manager.builds.repository.tree import Tree

# For each test command: in a small project, and in one with a manifest or checks of its own.
TEST_SECONDS, SUITE_SECONDS = 60.0, 900.0


async def run_suite(
    driver: Driver, copy: Copy, checks: Sequence[str], tree: Tree, only: Sequence[str], seconds: float | None
) -> Tested:
    started = time.monotonic()
    is_suite = checks or any(map(driver.toolchain.is_manifest, tree.names))
    seconds = seconds or (SUITE_SECONDS if is_suite else TEST_SECONDS)
    commands = list(filter(None, checks or [driver.toolchain.test]))
    reporting = [one for one in commands if driver.reports(tree, one)]
    tests = [item for item in only if item not in commands]
    if only:
        commands = [one for one in commands if one in only or (tests and one in (reporting or commands))]
    cases: dict[str, Case] = {}
    for command in commands:
        times: Counter[str] = Counter()
        for case in await driver.test(tree, command, () if command in only else tests, seconds):
            times[case.id] += 1
            case.id += f" ({times[case.id]})" if times[case.id] > 1 else ""
            is_wanted = not only or command in only or case.id in only or case.file in only
            if not is_wanted and "::" not in case.id:  # A file that does not load takes its tests with it.
                is_wanted = not case.file or any(item.startswith(f"{case.file}::") for item in only)
            if is_wanted and (case.id not in cases or case.status == "failed"):
                cases[case.id] = _tidied(case, tree, driver, checks)
    for path in filter(driver.toolchain.is_test, await copy.modified(tree)):
        message = "The code changed this test file while it ran."
        cases[path] = Case(id=path, name=path, file=path, status="failed", message=message)
    result = tally(cases.values())
    result.ok &= all(item in cases for item in only if "::" in item)
    result.seconds, result.screenshot = time.monotonic() - started, driver.screenshot()
    result.by_exit_code = any(command not in reporting for command in commands)
    return result


def _tidied(case: Case, tree: Tree, driver: Driver, checks: Sequence[str]) -> Case:
    if case.message and not driver.toolchain.is_page:
        case.message = tidy(case.message, tree, driver.scratch.project)
    frames = PLACE.findall(case.message)
    innermost = frames[-1:] if driver.toolchain.language == "python" else frames[:1]
    if case.status == "skipped" and any(map(driver.toolchain.is_source, innermost)):
        case.status = "failed"  # Only a test may skip itself.
    if case.status != "failed":
        return case
    case.needs = needs(case.message, tree, driver.toolchain)
    places = {path for path in frames if path in tree}
    if conftest := re.search(r"while loading conftest '(.+?)'", case.message):
        places = {conftest[1]}
    if not case.file and case.id not in checks and len(places) == 1 and driver.toolchain.is_judge(*places):
        case.id = case.name = case.file = places.pop()
    return case


def machine_fault(result: Tested, driver: Driver) -> str | None:
    """What kept the runner from starting, if it looks like something that the machine lacks."""
    whole = (case for case in result.cases if case.status == "failed" and "::" not in case.id)
    broken = driver.toolchain.broken
    faults = (
        c for c in whole if re.search(broken, c.message) or (c.needs and not driver.toolchain.is_test(c.file))
    )
    return next((case.message for case in faults), None)
