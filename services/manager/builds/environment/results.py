"""What comes of compiling, running and testing. A fault in the code is a result with `ok` false."""

import re
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from shared.errors import Unavailable

Status = Literal["passed", "failed", "skipped"]
# "never_ends" is still running, or still printing, at the limit. "no_entry" has nothing to start.
Ending = Literal["finished", "crashed", "needs_input", "never_ends", "no_entry"]


class BrokenEnvironment(Unavailable):
    """The machine is at fault, and no change to the code would help."""


class Result(BaseModel):
    ok: bool
    # Short, and free of temporary paths and framework noise, so that it can go into a prompt as it is.
    output: str = ""
    # A PNG, from web projects only.
    screenshot: bytes | None = Field(default=None, exclude=True, repr=False)


class Compiled(Result):
    # The files that the errors are in.
    broken: list[str] = []


class Controls(BaseModel):
    """What a page offered while it was used, by the names that steps can give."""

    fields: list[str] = []
    buttons: list[str] = []
    boxes: list[str] = []
    # Each drop-down list, with its options.
    lists: dict[str, list[str]] = {}
    # The buttons that no script listens to.
    dead: list[str] = []
    # The error that ended the tour, and the last steps before it.
    slip: str = ""
    steps: list[str] = []


class Ran(Result):
    """`ok` means that it finished. A program that needs input or never ends has not crashed either."""

    ending: Ending
    # Standard output alone and untrimmed, for comparing with what is expected; for a page, its text.
    stdout: str = ""
    exit_code: int | None = None
    controls: Controls = Field(default_factory=Controls)


class Case(BaseModel):
    # `file::name` for a test, the file for one that does not load, and the command for a whole run.
    id: str
    name: str
    file: str = ""
    status: Status
    message: str = ""
    # What the machine lacks, when that is why it failed.
    needs: str | None = None

    @property
    def line(self) -> int:
        """The line of its own file at which it failed, or 0."""
        found = self.file and re.search(
            rf"(?<![\w.-]){re.escape(self.file.rpartition('/')[2])}:(\d+)", self.message
        )
        return int(found[1]) if found else 0


class Tested(Result):
    """`ok` means that at least one case passed and none failed. A run that ends early has a failed case."""

    __test__ = False  # pytest would take the name for a test class

    cases: list[Case] = []
    seconds: float = 0
    # Whether some command gave no report, and was judged by its exit code.
    by_exit_code: bool = False

    @property
    def found(self) -> int:
        return len(self.cases)

    @property
    def passed(self) -> int:
        return sum(case.status == "passed" for case in self.cases)

    @property
    def failed(self) -> int:
        return sum(case.status == "failed" for case in self.cases)

    @property
    def skipped(self) -> int:
        return self.found - self.passed - self.failed


@dataclass
class Trace:
    """What a test ran. Places are a path and a line."""

    # From 0 to 1: how near to its failure the test ran the line.
    lines: dict[tuple[str, int], float] = field(default_factory=dict)
    # The variables that were none, empty, zero or negative there, shortly before the failure.
    facts: dict[tuple[str, int], list[tuple[str, str]]] = field(default_factory=dict)
    # By a function's first line, the plain arguments of its last call.
    calls: dict[tuple[str, int], str] = field(default_factory=dict)


class Rewrite(BaseModel):
    """A function's new source, with the same header. `line` is where it starts, and `owner` its class."""

    path: str
    line: int
    name: str
    owner: str
    source: str


class Comparison(BaseModel):
    """Of a function's old and new code, on inputs that no test has."""

    inputs: int
    changed: int
    # Those of the changed ones for which the old code raised no error.
    spoilt: int
    # An error by mistake, on an input that the old code took.
    crash: str


class Screened(BaseModel):
    """How a candidate did on some tests. Each failure is a test's id with its message."""

    passed: list[str] = []
    failed: dict[str, str] = {}
    broken: dict[str, str] = {}
    comparison: Comparison | None = None


class Call(BaseModel):
    """A line of Python. With neither `result` nor `raises`, it only prepares the lines after it."""

    code: str
    result: str | None = None
    raises: str | None = None

    @property
    def expects(self) -> bool:
        return bool(self.result or self.raises)

    @property
    def function(self) -> str:
        return self.code.partition("(")[0]


class Called(BaseModel):
    ok: bool = False
    got: str = ""
    # What it returned, spelled alike for equal values. None if it raised.
    answer: str | None = None
    tried: bool = True


class Shell(BaseModel):
    exit_code: int
    output: str
    changes: dict[str, bytes | None]


@dataclass
class Leftovers:
    """What runs have changed in their project and home folders, for the next to start from. No links."""

    # None for a file that was removed.
    written: dict[str, bytes | None] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
