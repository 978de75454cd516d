"""What a build asks of a language: to know its files, and to compile, run and test a copy of them.

A fault in the project is a result with `ok` false. Only a fault of the machine, such as a missing tool, or
a file name that leaves the project, raises HomecrewError.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, Protocol

from pydantic import BaseModel, Field

from services.manager.builds.sandbox.scratch import Leftovers

# A relative path with forward slashes, and what the file holds.
Files = Mapping[str, str | bytes]
Language = Literal["python", "java", "web"]
Ending = Literal[
    "finished",  # exit code 0; for a page, it opened without an error
    "crashed",  # did not compile, raised, or gave another exit code
    "needs_input",  # asked for more input than it was given
    "never_ends",  # still running, or still printing, at the limit
    "no_entry",  # there is nothing to start
]

COMPILE_SECONDS = 60.0
RUN_SECONDS = 10.0
TEST_SECONDS = 60.0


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
    name: str
    file: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""


class Tested(Result):
    """`ok` means that the run reached its end, at least one case passed and none failed.

    A test file that cannot be loaded is one failed case, named after the file.
    """

    __test__ = False  # pytest would take the name for a test class

    cases: list[Case] = []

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
        return sum(case.status == "skipped" for case in self.cases)


class Toolchain(Protocol):
    name: Language

    async def missing(self) -> str | None:
        """What this machine lacks, confinement included, and how to get it. None when all is there."""

    def is_source(self, path: str) -> bool:
        """Whether this is program code in the language. A test is not."""

    def is_test(self, path: str) -> bool: ...

    def is_entry_point(self, path: str, content: str) -> bool: ...

    def entry_point(self, files: Files) -> str | None:
        """The file that `run` starts when none is named."""

    def test_path(self, source: str) -> str:
        """Where the tests of a source file belong."""

    async def compile(self, files: Files) -> Compiled:
        """Check every source and test among `files`, running none of them."""

    async def run(
        self,
        files: Files,
        *,
        entry: str | None = None,
        args: Sequence[str] = (),
        stdin: str = "",
        timeout: float = RUN_SECONDS,
        left: Leftovers | None = None,
    ) -> Ran:
        """Start the file `entry`, compiling first where needed.

        A program goes on from the files in `left`, and leaves its own there. For a page, `stdin` holds the
        steps to take; with none, each of its controls is tried.
        """

    async def test(
        self, files: Files, *, only: Collection[str] | None = None, timeout: float = TEST_SECONDS
    ) -> Tested:
        """Run the test files named in `only`, or all of them. Other test files are left out altogether."""
