"""What is asked of a build and what it reports, as the manager and the command line both see them."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints, model_validator

from shared.messages import Wire
from shared.models.chat import Prompt

MAX_REQUEST = 20_000
MAX_TEST_FILE = 200_000

Language = Literal["python", "java", "web"]
PhaseName = Literal["generate", "verify", "test"]
Status = Literal["queued", "running", "verified", "unverified", "failed", "cancelled", "interrupted"]
Basis = Literal["user_tests", "examples", "team_tests", "starts", "nothing"]
CheckKind = Literal["code", "compile", "start", "user_tests", "examples", "agreement", "team_tests", "review"]


class Order(Wire):
    model_config = ConfigDict(extra="forbid")

    request: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_REQUEST)] = ""
    project: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")
    lang: Language | None = None
    # The user's tests, by file name.
    tests: dict[str, Annotated[str, Field(max_length=MAX_TEST_FILE)]] = Field({}, max_length=20)
    fresh: bool = False
    # Run this phase alone. The request may then be left out, and is the project's latest.
    phase: PhaseName | None = None
    rounds: int | None = Field(None, ge=1, le=100)
    max_tokens: int = Field(60_000, ge=1)
    max_seconds: float = Field(3600, gt=0, le=7 * 24 * 3600)

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not (self.request or self.phase):
            raise ValueError("request is missing; say what to build")
        if self.fresh and self.phase in ("verify", "test"):
            raise ValueError(f"fresh leaves nothing to {self.phase}; leave one of them out")
        return self


class Check(Wire):
    kind: CheckKind
    ok: bool
    summary: str
    output: str = ""
    found: int = 0
    passed: int = 0
    failed: int = 0


class Usage(Wire):
    rounds: int = 0
    turns: int = 0
    tool_calls: int = 0
    files: int = 0
    lines: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0


class Build(Wire):
    """`id` is also the id of the thread that holds its messages."""

    id: str
    project: str
    path: str
    status: Status = "queued"
    lang: Language | None = None
    rests_on: Basis = "nothing"
    # Why it has this status, worked out from the checks.
    summary: str = ""
    # The Overseer's words, which decide nothing.
    report: str | None = None
    checks: list[Check] = Field(default_factory=list)
    # What stopped it early.
    error: str | None = None
    flagged: bool | None = None
    usage: Usage = Field(default_factory=Usage)
    transcript: str | None = None

    @property
    def is_over(self) -> bool:
        return self.status not in ("queued", "running")

    @property
    def is_resumable(self) -> bool:
        return self.is_over and not self.flagged and (self.status == "failed" or self.error is not None)


class Preview(Wire):
    """The first message that an order would send to a model."""

    agent: str
    prompt: Prompt


class File(Wire):
    path: str
    size: int
    # Compared with the project as the build found it.
    change: Literal["added", "changed"] | None = None


class Change(Wire):
    path: str
    change: Literal["added", "changed", "removed"]
    # The hunks of a unified diff. None for a file that is not text, or whose diff is too long to show.
    patch: str | None = None
