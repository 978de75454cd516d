"""Run the named test files with pytest, and write a line to the report as each case moves on.

The project has no say in how: its conftest.py, its pytest settings and plugins are not loaded.
"""

import json
import os
import sys
import traceback
import unittest
from collections.abc import Generator
from pathlib import Path
from typing import Any, TextIO

import pytest

OPTIONS = (
    *("-c", os.devnull, "--rootdir=.", "--confcutdir=.", "--noconftest", "--disable-plugin-autoload"),
    "--capture=sys",
    *("--import-mode=importlib", "--continue-on-collection-errors", "--tb=no", "--color=no", "-q"),
    # A test that returns False has not passed.
    *("-W", "error::pytest.PytestReturnNotNoneWarning"),
    *(f"-pno:{plugin}" for plugin in ("cacheprovider", "doctest", "junitxml", "pastebin", "faulthandler")),
)
NO_INPUT = "The code called input(), but tests give no input. Read input only under the __main__ guard."


class Reporter:
    def __init__(self, report: TextIO, tests: list[str]) -> None:
        self.report = report
        self.tests = tests
        self.project = f"{Path.cwd()}/"
        self.failed: set[str] = set()

    def write(self, node: str, status: str, message: str = "") -> None:
        if node in self.failed:  # the first failure stands, whether of a subtest or of a teardown
            return
        if status == "failed":
            self.failed.add(node)
        file, _, name = node.partition("::")
        line = {"id": node, "name": name or file, "file": file, "status": status, "message": message}
        print(json.dumps(line, ensure_ascii=False), file=self.report, flush=True)

    def frames(self, error: BaseException) -> list[tuple[str, traceback.FrameSummary]]:
        found = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in found if frame.filename.startswith(self.project)]
        return [(frame.filename.removeprefix(self.project), frame) for frame in own]

    def raised_by_the_code(self, error: BaseException) -> bool:
        """Only a test may skip itself."""
        frames = self.frames(error)
        if isinstance(error.__context__, unittest.SkipTest):  # pytest has put its own error in its place
            frames = self.frames(error.__context__)
        return any(path not in self.tests for path, _ in frames)

    def describe(self, error: BaseException) -> str:
        if isinstance(error, pytest.Collector.CollectError) and error.__cause__:
            error = error.__cause__
        if isinstance(error, pytest.FixtureLookupError):
            return f"The test takes {error.argname}, but there is no fixture of that name."
        places = [f"{path}:{frame.lineno}: {frame.line}" for path, frame in self.frames(error)]
        places = list(dict.fromkeys(places))
        cause = "".join(traceback.format_exception_only(error)).replace("Use -v to get more diff", "")
        if "reading from stdin while output is captured" in cause:
            cause = NO_INPUT
        return "\n".join([*places[:1], *places[1:][-2:], cause.strip()])

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if not isinstance(collector, pytest.Module):
            return
        collect = collector.collect

        def watched() -> Any:
            self.write(collector.nodeid, "started")
            try:
                found = list(collect())
            except BaseException as error:  # an exit at import would end the whole run
                skipped = isinstance(error, pytest.skip.Exception) and not self.raised_by_the_code(error)
                self.write(collector.nodeid, "skipped" if skipped else "failed", self.describe(error))
                return []
            self.write(collector.nodeid, "loaded")
            return found

        vars(collector)["collect"] = watched

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.write(report.nodeid, "failed", report.longreprtext)

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self.write(item.nodeid, "planned")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.write(nodeid, "started")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        raised = call.excinfo
        report = yield
        raised = raised or call.excinfo  # pytest fills it in late for unittest's cases
        error = raised.value if raised else None
        excused = item.get_closest_marker("xfail")
        if report.failed or (error and not excused and self.raised_by_the_code(error)):
            self.write(item.nodeid, "failed", self.describe(error) if error else report.longreprtext)
        elif report.skipped:
            self.write(item.nodeid, "skipped", str(error or ""))
        elif call.when == "call":
            self.write(item.nodeid, "passed")
        return report


def main(report_path: str, *tests: str) -> None:
    project = Path.cwd()
    folders = [project, project / "src", *((project / test).parent for test in tests)]

    class Importable:
        # Only once pytest has loaded, so that no file of the project can stand in for a part of it.
        def pytest_collection(self) -> None:
            sys.path[:0] = dict.fromkeys(map(str, folders))
            os.environ["PYTHONPATH"] = os.pathsep.join(map(str, folders[:2]))

    with Path(report_path).open("w", errors="replace") as report:
        reporter = Reporter(report, list(tests))
        code = pytest.main([*OPTIONS, *(f"./{test}" for test in tests)], plugins=[Importable(), reporter])
        if code in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED):
            reporter.write("end", "passed")
    # A thread that the code left running would hold up an ordinary exit.
    os._exit(code)


if __name__ == "__main__":
    main(*sys.argv[1:])
