"""A pytest plugin that selects, limits, traces and reports each case. It must run on old Pythons and pytests."""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import sys
import time
import traceback
import unittest
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pytest

PLAN = json.loads(Path(__file__).with_name("homecrew_plan.json").read_text())
PROJECT = f"{Path(PLAN['reports']).with_name('project')}/"
REPORT, LINES, STACK = (
    os.open(f"{PLAN['reports']}/{name}", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for name in ("pytest.jsonl", "lines", "stack")
)
REPORTING = ("/_pytest/_io/", "/_pytest/_code/", "/_pytest/assertion/util", "/unittest/util.py")
NO_INPUT = "The code called input(), but tests give no input. Read input only under the __main__ guard."
MONITORING = getattr(sys, "monitoring", None)
# Tests may patch these.
now, write_bytes, dumps = time.time, os.write, json.dumps
failed: set[str] = set()


class TookTooLong(BaseException):
    pass


def name_of(node: Any) -> str:
    """Its id, from the top of the repository whatever pytest takes as its root."""
    _, mark, name = node.nodeid.partition("::")
    return f"{str(getattr(node, 'path', None) or node.fspath).replace(PROJECT, '')}{mark}{name}"


def write(name: str, status: str, message: str = "") -> None:
    if name not in failed:  # the first failure stands, whether of a subtest or of a teardown
        write_bytes(REPORT, f"{dumps({'id': name, 'status': status, 'message': message})}\n".encode())
    if status == "failed":
        failed.add(name)


def describe(error: BaseException) -> str:
    if isinstance(error, pytest.Collector.CollectError) and error.__cause__:
        error = error.__cause__
    if type(error).__name__ == "FixtureLookupError":
        return f"The test takes {vars(error)['argname']}, but there is no fixture of that name."
    # pytest puts its own error in the place of unittest's.
    raised = error.__context__ if isinstance(error.__context__, unittest.SkipTest) else error
    frames = [
        frame for frame in traceback.extract_tb(raised.__traceback__) if frame.filename.startswith(PROJECT)
    ]
    places = list(dict.fromkeys(f"{f.filename[len(PROJECT) :]}:{f.lineno}: {f.line}" for f in frames))
    cause = "".join(traceback.format_exception_only(type(error), error)).replace(
        "Use -v to get more diff", ""
    )
    cause = NO_INPUT if "reading from stdin while output is captured" in cause else cause
    return "\n".join(
        [*places[:1], *places[1:][-3:], *values(raised), cause.replace(f"{__name__}.", "").strip()[:5000]]
    )


def values(error: BaseException) -> list[str]:
    """The plain variables of the frame that raised, unless that is the test, whose assertion shows them."""
    frames = [
        f for f, _ in traceback.walk_tb(error.__traceback__) if f.f_code.co_filename.startswith(PROJECT)
    ]
    plain = (bool, int, float, str, bytes, list, tuple, dict, set, type(None))
    known = frames[-1].f_locals.items() if len(frames) > 1 and frames[-1].f_code.co_name != "<module>" else ()
    # A cut value could be half of a secret, which nothing would mask.
    shown = [f"{name} = {value!r}" for name, value in known if type(value) in plain and is_short(value)]
    return [f"    where {', '.join(shown[:5])}"] if shown else []


def is_short(value: Any) -> bool:
    items = [*value, *value.values()] if isinstance(value, dict) else value
    if isinstance(value, (dict, list, tuple, set)):
        return len(value) < 9 and all(
            not isinstance(one, (dict, list, tuple, set)) and is_short(one) for one in items
        )
    if isinstance(value, (str, bytes)):
        return len(value) < 40
    return value is None or (type(value) in (bool, int, float) and abs(value) < 1e15)


@contextmanager
def limited(is_last: bool) -> Iterator[None]:
    """One that hangs leaves time for the others. A loop in C never sees the signal, and ends the process."""
    seconds = max(0.1, min(PLAN["limit"], (PLAN["deadline"] - now()) / (1 if is_last else 2)))

    def interrupt(*_: object) -> None:
        raise TookTooLong("the test was still running at its time limit")

    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    faulthandler.dump_traceback_later(seconds + 1, exit=True, file=STACK)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        faulthandler.cancel_dump_traceback_later()


@contextmanager
def traced(name: str) -> Iterator[None]:
    """Each line is written at once, so that a test which never ends has its lines too."""
    seen = set()

    def on_line(code: Any, line: int) -> object:
        if code.co_filename.startswith(PROJECT) and (code, line) not in seen:
            if any(
                p in f.f_code.co_filename for f, _ in traceback.walk_stack(sys._getframe()) for p in REPORTING
            ):
                return None
            seen.add((code, line))
            write_bytes(LINES, f"{name}\t{code.co_filename[len(PROJECT) :]}\t{line}\n".encode())
        return MONITORING and MONITORING.DISABLE

    def trace(frame: Any, event: str, _: object) -> Any:
        if event == "line":
            on_line(frame.f_code, frame.f_lineno)
        return trace if frame.f_code.co_filename.startswith(PROJECT) else None

    if MONITORING:
        MONITORING.register_callback(4, MONITORING.events.LINE, on_line)
        MONITORING.restart_events()
        MONITORING.set_events(4, MONITORING.events.LINE)
    else:
        sys.settrace(trace)
    yield
    MONITORING.set_events(4, 0) if MONITORING else sys.settrace(None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Iterator[None]:
    args += ["--continue-on-collection-errors", "--maxfail=0", "--tb=no"]
    args += ["-n0"] * hasattr(early_config.known_args_namespace, "numprocesses")
    vars(early_config.known_args_namespace)["no_cov"] = True
    args += ["--no-cov"] * hasattr(early_config.known_args_namespace, "cov_source")
    yield


def pytest_configure(config: Any) -> None:
    if PLAN["only"]:
        config.args[:] = dict.fromkeys(PROJECT + item.partition("::")[0] for item in PLAN["only"])
    if config.getini("python_files") == ["test_*.py", "*_test.py"]:
        config.getini("python_files").extend(["test.py", "tests.py"])
    if PLAN["strict"] and hasattr(
        pytest, "PytestReturnNotNoneWarning"
    ):  # One that returns False has not passed.
        config.addinivalue_line("filterwarnings", "error::pytest.PytestReturnNotNoneWarning")
    if PLAN["cover"] and MONITORING:
        MONITORING.use_tool_id(4, "homecrew")


def pytest_collection() -> None:
    # As `python -m pytest` does, but only now, so that no file can stand in for a part of pytest.
    sys.path.insert(0, str(Path.cwd()))


def pytest_collectstart(collector: Any) -> None:
    if not isinstance(collector, pytest.Module) or isinstance(collector, pytest.Package):
        return
    collect, name = collector.collect, name_of(collector)

    def watched() -> Any:
        if name in PLAN["done"]:
            return []
        write(name, "started")
        try:
            with limited(is_last=False):
                found = list(collect())
        except BaseException as error:  # an exit at import would end the whole run
            is_skip = isinstance(error, (pytest.skip.Exception, unittest.SkipTest))
            write(name, "skipped" if is_skip else "failed", describe(error))
            return []
        write(name, "loaded")
        return found

    vars(collector)["collect"] = watched


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        write(report.nodeid or "conftest.py", "failed", report.longreprtext)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    only, done = set(PLAN["only"]), set(PLAN["done"])
    names = ((item, name_of(item)) for item in items)
    items[:] = [
        i for i, name in names if name not in done and (not only or only & {name, name.partition("::")[0]})
    ]
    for item in items:
        write(name_of(item), "planned")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_setup(item: Any) -> Iterator[None]:
    write(name_of(item), "started")
    yield from pytest_runtest_call(item)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Iterator[None]:
    with limited(item is item.session.items[-1]), traced(name_of(item)) if PLAN["cover"] else nullcontext():
        yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any]:
    raised = call.excinfo
    report = (yield).get_result()
    raised = raised or call.excinfo  # pytest fills it in late for unittest's cases
    if report.failed:
        write(name_of(item), "failed", describe(raised.value) if raised else report.longreprtext)
        if raised and raised.errisinstance(MemoryError):  # What it took would fail the next tests too.
            os._exit(1)
    elif report.skipped and not hasattr(report, "context"):
        is_expected = hasattr(report, "wasxfail") and not (
            raised and raised.errisinstance(pytest.xfail.Exception)
        )
        write(name_of(item), "skipped", describe(raised.value) if raised and not is_expected else "")
    elif call.when == "call" and not hasattr(report, "context"):  # A subtest has a context.
        write(name_of(item), "passed")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main() -> Generator[None, Any]:
    code = (yield).get_result()
    if code in (0, 1, 5):
        write("end", "passed")
    sys.stdout.flush()
    # A thread that the code left running would hold up an ordinary exit. 5 means that there was no test.
    os._exit(0 if code == 5 else code)
