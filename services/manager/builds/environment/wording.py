"""Turning what a confined command printed into words that a small model can read."""

import re
import signal
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from services.manager.builds.environment.results import Case, Tested
from services.manager.builds.environment.sandbox.job import MIB, Job, Outcome
from services.manager.builds.repository.tree import Tree
from shared.text import printable

MESSAGE_CHARACTERS = 900
FRAMES_SHOWN = 4
FAILURES_SHOWN = 3
NOT_RUN = "Not run, since the test run ended early."
PLACE = re.compile(r"^([^\s:]+):\d+", re.MULTILINE)
COLOUR = re.compile(r"\x1b\[[\d;]*m")
FRAMES = [
    re.compile(r"\s*at (?:\S*/)?(?P<package>[\w.]+\.)?[\w$]+\.[\w$<>]+\((?P<path>\w+\.\w+):(?P<line>\d+)\)"),
    re.compile(r"\s*at (?:.*?[( ])??(?:file://)?(?P<path>[^\s()]+?):(?P<line>\d+)(?::\d+)?\)?(?: \{)?"),
    re.compile(r'\s*File "(?P<path>[^"]+)", line (?P<line>\d+).*'),
    re.compile(r"\t(?P<path>\S+\.go):(?P<line>\d+)(?: \+0x\w+)?"),
]
NOISE = re.compile(
    r"\s*(?:at \S.*\)|at <anonymous>|\.\.\. \d+ .*|[~^]+|goroutine \d+ .*|created by .*|[\w./*()-]+\((?:[{0.].*)?\)"
    r"|note: run with .*|Picked up JAVA_TOOL.*|Traceback \(most.*"
    r"|\[(?:INFO|WARNING)\].*|\[ERROR\] (?:-> |To see|Re-run|For more|\[Help).*)?"
)


def shorten(text: str, limit: int = 2000) -> str:
    """Keep the start and the end, where the cause and the error are."""
    text = printable(text).strip("\n").rstrip()
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[...]\n{text[-limit // 2 :]}"


def relative(text: str, project: Path) -> str:
    text = COLOUR.sub("", text).replace(f"file://{project}", str(project)).replace(f"{project}/./", "")
    return text.replace(f"{project}/", "").replace(str(project), ".").replace(f"{project.parent}/", "")


def locate(path: str, tree: Tree) -> str:
    """The file that a tool means by `path`, which may lack its first folders. Empty if it is none of ours."""
    path = path.removeprefix("./")
    if path in tree:
        return path
    is_foreign = path.startswith(("/", "java/", "jdk/", "org/junit/", "node:"))
    alike = () if is_foreign else _by_name(tree).get(path.rpartition("/")[2], ())
    return next((name for name in alike if name.endswith(f"/{path}")), "")


@lru_cache(maxsize=2)
def _by_name(tree: Tree) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for path in tree.names:
        found.setdefault(path.rpartition("/")[2], []).append(path)
    return found


def tidy(text: str, tree: Tree, project: Path) -> str:
    """The error, with the repository's own frames as `path:line: code` and no others."""
    kept: list[str] = []
    frames, is_quoted = 0, False
    for line in relative(shorten(COLOUR.sub("", text), 40_000), project).split("\n"):
        line = re.sub(r"^\[ERROR\] (\S+):\[(\d+),\d+\]", r"\1:\2:", line[:1000])
        frame = next(filter(None, (form.fullmatch(line) for form in FRAMES)), None)
        if frame:
            path = locate((frame.groupdict().get("package") or "").replace(".", "/") + frame["path"], tree)
            code = "".join((tree.text(path) or "").split("\n")[int(frame["line"]) - 1 :][:1]).strip()
            place = f"{path}:{frame['line']}: {code[:200]}"
            if path and place not in kept:
                frames += 1
                # Python names the innermost frame last.
                kept += [place] * (frames <= FRAMES_SHOWN or "File" in line)
        elif not NOISE.fullmatch(line) and not (is_quoted and line.startswith("    ")):
            kept.append(line)
        is_quoted = bool(frame and 'File "' in line)
    return shorten("\n".join(kept), MESSAGE_CHARACTERS)


def why_it_ended(job: Job, outcome: Outcome) -> str:
    limits = job.limits
    if outcome.stopped:
        cause = {
            "time": f"it was still running after {job.seconds:.3g} seconds",
            "output": f"it printed more than {limits.output // MIB} MB",
            "memory": f"it used more than {limits.memory // MIB} MB of memory",
            "processes": f"it started more than {limits.processes} processes",
            "disk": f"it wrote more than {limits.disk // MIB} MB of files",
        }
        return f"The program was stopped: {cause[outcome.stopped]}."
    with suppress(ValueError):
        return f"The program was ended by {signal.Signals(outcome.exit_code - 128).name}."
    return f"The program exited with code {outcome.exit_code}."


def tally(cases: Iterable[Case]) -> Tested:
    result = Tested(ok=False, cases=list(cases))
    result.ok = result.passed > 0 and not result.failed
    summary = (
        f"{result.found} found, {result.passed} passed, {result.failed} failed, {result.skipped} skipped."
    )
    if not result.passed and not result.failed:
        summary += " No test ran."
    # One fault often fails many cases with the same words.
    failures: dict[str, Case] = {}
    for case in result.cases:
        if case.status == "failed" and case.message != NOT_RUN:
            failures.setdefault(case.message, case)
    shown = [f"FAILED {case.id}\n{case.message}" for case in list(failures.values())[:FAILURES_SHOWN]]
    result.output = "\n\n".join([f"Tests: {summary}", *shown])
    return result
