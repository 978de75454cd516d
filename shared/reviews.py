"""What is asked of a review and what it reports, as the manager and the command line both see them."""

from typing import Annotated

from pydantic import ConfigDict, Field, StringConstraints

from shared.builds import Check, Commands, Usage
from shared.messages import Wire


class ReviewOrder(Wire):
    model_config = ConfigDict(extra="forbid")

    # The full path of a git repository on the manager's machine.
    repo: Annotated[str, StringConstraints(max_length=4096, pattern=r"^[^\x00]+$")]
    # A range of commits, or one commit from which the working tree is compared.
    revisions: Annotated[
        str, StringConstraints(strip_whitespace=True, max_length=500, pattern=r"^[^\x00-\x1f]+$")
    ] = "HEAD"
    check: Commands = Field([], max_length=20)
    max_seconds: float = Field(3600, gt=0, le=7 * 24 * 3600)


class Proof(Wire):
    """A test that fails with the change."""

    test: str
    output: str
    # The test's whole file, if the team wrote it.
    code: str | None = None

    def __str__(self) -> str:
        return f"{self.code or ''}\nFAILED {self.test}\n{self.output}".strip()


class Finding(Wire):
    path: str
    # In the file as the change leaves it.
    line: int
    problem: str
    proved: bool = False
    proof: Proof | None = None


class Review(Wire):
    """`id` is also the id of the thread that holds its messages."""

    id: str
    repo: str
    revisions: str
    summary: str = ""
    findings: list[Finding] = Field(default_factory=list)
    checks: list[Check] = Field(default_factory=list)
    # Every file that the change touches, and those of them that CodeQualifier read.
    changed: list[str] = Field(default_factory=list)
    read: list[str] = Field(default_factory=list)
    # Why some of the work was left undone.
    incomplete: str | None = None
    usage: Usage = Field(default_factory=Usage)
