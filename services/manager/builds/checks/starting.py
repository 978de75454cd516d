"""Starting the program, and finding the faults that need no example to be seen."""

import asyncio
import re

from services.manager.builds.assignment import Assignment, texts
from services.manager.builds.checks.evidence import Version
from services.manager.builds.checks.names import crashing_names
from services.manager.builds.checks.pages import shortcomings
from services.manager.builds.checks.trials import crash_on_every_input
from services.manager.builds.toolchains.toolchain import Controls, Ran
from shared.builds import Check

START_SECONDS = 5.0
PAGE_SECONDS = 30.0
MOST_FAULTS_TOLD = 5
_ENDINGS = {
    "finished": "It starts and finishes.",
    "needs_input": "It starts and waits for input.",
    "never_ends": "It starts, and is still running when it is stopped.",
    "crashed": "It crashes when it is started.",
}


async def try_starting(work: Assignment, version: Version) -> None:
    if check := await (_page if work.toolchain.name == "web" else _program)(work, version):
        version.add(check)


async def _page(work: Assignment, version: Version) -> Check | None:
    ran = await work.toolchain.run(version.files, timeout=PAGE_SECONDS)
    version.screenshot, version.controls = ran.screenshot, ran.controls
    if ran.ending == "no_entry":
        return None
    faults = shortcomings(work, version.files, ran.controls)[:MOST_FAULTS_TOLD]
    if not ran.ok:
        return _fault("The page has errors.", ran.output, *faults)
    if ran.controls.slip and not await _slipped_before(work, ran.controls):
        steps = ", ".join(ran.controls.steps)
        return _fault("The page crashes when it is used.", f"After {steps}:", ran.controls.slip, *faults)
    if faults:
        return _fault("The page lacks what was asked for.", *faults)
    return Check(kind="start", ok=True, summary="The page opens.", output=ran.output)


async def _slipped_before(work: Assignment, controls: Controls) -> bool:
    """An error that the project already had is not the fault of a change."""
    before = (await work.toolchain.run(work.base, timeout=PAGE_SECONDS)).controls.slip
    return before.partition(" at ")[0] == controls.slip.partition(" at ")[0]


async def _program(work: Assignment, version: Version) -> Check | None:
    ran = await work.toolchain.run(version.files, timeout=START_SECONDS)
    needs_arguments = _shows_usage(ran) or (version.passes("examples") and bool(work.runs))
    if ran.ending == "crashed" and not needs_arguments:
        return _fault(_ENDINGS[ran.ending], ran.output)
    if undefined := await asyncio.to_thread(_newly_undefined, work, version):
        return _fault("It uses names that it never defines.", *undefined[:MOST_FAULTS_TOLD])
    if crash := await crash_on_every_input(work, version.files):
        return _fault("It crashes on every input that was tried.", crash)
    if ran.ending == "no_entry":
        return None
    summary = "It starts and needs arguments." if ran.ending == "crashed" else _ENDINGS[ran.ending]
    return Check(kind="start", ok=True, summary=summary, output=ran.output)


def _fault(summary: str, *details: str) -> Check:
    return Check(kind="start", ok=False, summary=summary, output="\n".join(details))


def _shows_usage(ran: Ran) -> bool:
    return ran.exit_code in (1, 2) and not re.search(r"Traceback|Exception in thread", ran.output)


def _newly_undefined(work: Assignment, version: Version) -> list[str]:
    """A name that the user's code already left undefined may come from elsewhere, as gettext's `_` does."""
    before = texts(work.base)
    changed = {path: code for path, code in work.sources(version.files).items() if code != before.get(path)}
    found = [(path, *use) for path, code in changed.items() for use in crashing_names(path, code).items()]
    if not found:
        return []
    known = {name for path, code in before.items() for name in crashing_names(path, code)}
    return [f"{path}, line {line}: {name} is not defined." for path, name, line in found if name not in known]
