"""Turning what a confined command left behind into results that a small model can read."""

import signal
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from services.manager.builds.sandbox.job import MIB, Job, Outcome
from services.manager.builds.sandbox.scratch import Scratch
from services.manager.builds.toolchains.toolchain import Case, Ending, Files, Ran, Tested
from shared.text import printable

OUTPUT_CHARACTERS = 2000
MESSAGE_CHARACTERS = 700
FAILURES_SHOWN = 3
NEEDS_INPUT = "The program asked for more input than it was given."
NOT_RUN = "Not run, since the test run ended early."


def text_of(content: str | bytes) -> str:
    return content if isinstance(content, str) else content.decode(errors="replace")


def shorten(text: str, limit: int = OUTPUT_CHARACTERS) -> str:
    """Keep the start and the end, where the cause and the error are."""
    text = printable(text).strip("\n").rstrip()
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[...]\n{text[-limit // 2 :]}"


def relative(text: str, scratch: Scratch) -> str:
    return text.replace(f"{scratch.project}/", "").replace(str(scratch.project), ".")


def why_it_ended(job: Job, outcome: Outcome) -> str:
    limits = job.limits
    if outcome.stopped:
        cause = {
            "time": f"it was still running after {job.seconds:g} seconds",
            "output": f"it printed more than {limits.output // MIB} MB",
            "memory": f"it used more than {limits.memory // MIB} MB of memory",
            "processes": f"it started more than {limits.processes} processes",
            "disk": f"it wrote more than {limits.disk // MIB} MB of files",
        }
        return f"The program was stopped: {cause[outcome.stopped]}."
    with suppress(ValueError):
        return f"The program was ended by {signal.Signals(outcome.exit_code - 128).name}."
    return f"The program exited with code {outcome.exit_code}."


def ran(job: Job, outcome: Outcome, errors: str, *, needs_input: bool) -> Ran:
    """`errors` is standard error without its noise."""
    ending: Ending = "crashed"
    note = why_it_ended(job, outcome)
    if outcome.ok:
        ending, note = "finished", ""
    elif needs_input:
        ending, note, errors = "needs_input", NEEDS_INPUT, ""
    elif outcome.stopped in ("time", "output"):
        ending = "never_ends"
    share = OUTPUT_CHARACTERS if outcome.ok else OUTPUT_CHARACTERS // 2
    parts = [shorten(relative(text, job.scratch), share) for text in (outcome.stdout, errors)]
    return Ran(
        ok=outcome.ok,
        ending=ending,
        output="\n".join(filter(None, [*parts, note])),
        stdout=outcome.stdout,
        exit_code=None if outcome.stopped else outcome.exit_code,
    )


async def waits_for_input(first: Outcome, held: Callable[[float], Awaitable[Outcome]]) -> bool:
    """Whether a program that failed at the end of its input would have waited, had the input stayed open."""
    return (await held(first.seconds * 2 + 1)).stopped == "time"


def nothing_to_start(entry: str | None, wanted: str) -> Ran:
    problem = f"{entry} is not a file that can be started" if entry else "There is nothing to start"
    return Ran(ok=False, ending="no_entry", output=f"{problem}: it takes {wanted}.")


def chosen_tests(
    files: Files, only: Collection[str] | None, is_test: Callable[[str], bool]
) -> tuple[Files, list[str], list[Case]]:
    """The files to copy, the tests to run, and a failed case for each named test that is not there."""
    wanted = sorted(filter(is_test, files) if only is None else set(only))
    kept = {path: content for path, content in files.items() if path in wanted or not is_test(path)}
    absent = [unloadable(path, "There is no such file.") for path in wanted if path not in files]
    return kept, [path for path in wanted if path in files], absent


def unloadable(path: str, message: str) -> Case:
    return Case(name=path, file=path, status="failed", message=shorten(message, MESSAGE_CHARACTERS))


class Line(BaseModel):
    """A line of the report that each test runner writes as it goes. A later line replaces an earlier one."""

    id: str
    name: str = ""
    file: str = ""
    status: str
    message: str = ""


def read_report(job: Job, outcome: Outcome, problems: Sequence[Case] = ()) -> Tested:
    """Exit codes prove nothing here: a case passes only if the runner said so, and then reached its end."""
    lines: dict[str, Line] = {}
    for raw in (job.scratch.read(job.scratch.root / "report") or b"").splitlines():
        with suppress(ValidationError):  # the last line may be cut short
            line = Line.model_validate_json(raw)
            lines[line.id] = line
    complete = lines.pop("end", None) is not None
    cut_short = f"{why_it_ended(job, outcome)} The tests had not finished."
    cases = list(problems)
    for line in lines.values():
        if line.status == "loaded":  # a file or class, whose cases have lines of their own
            continue
        case = Case(name=shorten(line.name, 200), file=line.file, status="failed")
        if line.status in ("passed", "skipped"):
            case.status = "passed" if line.status == "passed" else "skipped"
        message = {"planned": NOT_RUN, "started": cut_short}.get(line.status, line.message)
        case.message = shorten(relative(message, job.scratch), MESSAGE_CHARACTERS)
        cases.append(case)
    if complete:
        return tally(cases)
    blamed = any(line.status == "started" for line in lines.values())
    errors = shorten(relative(outcome.stderr, job.scratch), MESSAGE_CHARACTERS)
    result = tally(cases, "" if blamed else f"{cut_short}\n{errors}".strip())
    result.ok = False
    return result


def tally(cases: list[Case], note: str = "") -> Tested:
    result = Tested(ok=False, cases=cases)
    result.ok = result.passed > 0 and not result.failed
    summary = (
        f"{result.found} found, {result.passed} passed, {result.failed} failed, {result.skipped} skipped."
    )
    if not result.passed and not result.failed:
        summary += " No test ran."
    # One fault often fails many cases with the same words.
    failures: dict[str, Case] = {}
    for case in cases:
        if case.status == "failed" and case.message != NOT_RUN:
            failures.setdefault(case.message, case)
    shown = [
        f"FAILED {case.name}{'' if case.name == case.file else f' in {case.file}'}\n{case.message}"
        for case in list(failures.values())[:FAILURES_SHOWN]
    ]
    result.output = "\n\n".join(filter(None, [f"Tests: {summary}", *shown, note]))
    return result
