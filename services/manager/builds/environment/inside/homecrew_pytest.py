"""A pytest plugin that selects, limits and reports each case. It must run on old Pythons and pytests."""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import signal
import sys
import time
import traceback
import unittest
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

PLAN = json.loads(Path(__file__).with_name("homecrew_plan.json").read_text())
PROJECT = f"{Path(PLAN['reports']).with_name('project')}/"


def report_file(name: str) -> int:
    return os.open(f"{PLAN['reports']}/{name}", os.O_WRONLY | os.O_CREAT | os.O_APPEND)


REPORT, STACK = report_file("pytest.jsonl"), report_file("stack")
NO_INPUT = "The code called input(), but tests give no input. Read input only under the __main__ guard."
# Tests may patch these.
now, write_bytes, dumps = time.time, os.write, json.dumps
failed: dict[str, str] = {}
passed: set[str] = set()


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
        failed.setdefault(name, message)
    elif status == "passed":
        passed.add(name)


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
    is_inner = len(frames) > 1 and frames[-1].f_code.co_name != "<module>"
    shown = plain_values(frames[-1].f_locals) if is_inner else ""
    return [f"    where {shown}"] if shown else []


def plain_values(variables: Mapping[str, Any]) -> str:
    """A cut value could be half of a secret, which nothing would mask, so a long one is left out."""
    return ", ".join([f"{name} = {value!r}" for name, value in variables.items() if is_short(value)][:5])


def is_short(value: Any, depth: int = 0) -> bool:
    if type(value) in (dict, list, tuple, set):
        if depth > 1 or len(value) > 8 // (depth + 1):
            return False
        items = [*value, *value.values()] if type(value) is dict else value
        return all(is_short(one, depth + 1) for one in items) and len(repr(value)) < 120
    if type(value) in (str, bytes):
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
    for task in ("trace", "screen"):
        if task in PLAN:
            config.pluginmanager.register(importlib.import_module(f"homecrew_{task}"))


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
    with limited(item is item.session.items[-1]):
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
