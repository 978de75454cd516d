"""What is asked of a build and what it reports, as the manager and the command line both see them."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, StringConstraints, computed_field, field_validator, model_validator

from shared.datafiles import read_toml
from shared.messages import Wire
from shared.models.chat import Prompt
from shared.spellings import ANY_CASE, UNLESS_BLANK

MAX_REQUEST = 20_000
MAX_TEST_FILE = 200_000
MAX_PROMPT = 10_000
PROJECT_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"

Language = Literal["python", "java", "web"]
PhaseName = Literal["generate", "verify", "test"]
PromptName = Literal["plan", "generate", "verify", "test", "package", "report", "house_rules"]
Status = Literal["queued", "running", "verified", "unverified", "failed", "cancelled", "interrupted"]
Basis = Literal["user_tests", "examples", "team_tests", "starts", "nothing"]
CheckKind = Literal["code", "compile", "start", "user_tests", "examples", "agreement", "team_tests", "review"]


class Order(Wire):
    model_config = ConfigDict(extra="forbid")

    request: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_REQUEST)] = ""
    project: Annotated[str, StringConstraints(strip_whitespace=True, pattern=PROJECT_NAME)]
    lang: Annotated[Language | None, ANY_CASE, UNLESS_BLANK] = None
    # The user's tests, by file name.
    tests: dict[str, Annotated[str, Field(max_length=MAX_TEST_FILE)]] = Field({}, max_length=20)
    fresh: bool = False
    # Run this phase alone. The request may then be left out, and is the project's latest.
    phase: Annotated[PhaseName | None, ANY_CASE, UNLESS_BLANK] = None
    rounds: int | None = Field(None, ge=1, le=100)
    max_tokens: int = Field(60_000, ge=1)
    max_seconds: float = Field(3600, gt=0, le=7 * 24 * 3600)
    # System prompts for this build alone, in place of the project's.
    prompts: dict[PromptName, Annotated[str, Field(max_length=MAX_PROMPT)]] = Field(default_factory=dict)
    # The member who does a phase, and so its model, in place of the usual one.
    agents: dict[PhaseName, Annotated[str, Field(max_length=64)]] = Field(default_factory=dict)
    # A build's id. The project must be new, and starts as a copy of what that build started from.
    start_from: Annotated[str, StringConstraints(strip_whitespace=True, max_length=128)] | None = None

    @field_validator("request")
    @classmethod
    def _with_plain_line_ends(cls, request: str) -> str:
        return request.replace("\r\n", "\n")

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if not (self.request or self.phase):
            raise ValueError("request is missing; say what to build")
        if self.fresh and self.phase in ("verify", "test"):
            raise ValueError(f"fresh leaves nothing to {self.phase}; leave one of them out")
        return self


class Case(Wire):
    name: str
    status: Literal["passed", "failed", "skipped"]


class Check(Wire):
    kind: CheckKind
    ok: bool
    summary: str
    output: str = ""
    found: int = 0
    passed: int = 0
    failed: int = 0
    cases: list[Case] = Field(default_factory=list)


class Usage(Wire):
    rounds: int = 0
    turns: int = 0
    tool_calls: int = 0
    files: int = 0
    lines: int = 0
    prompt_tokens: int = 0
    reply_tokens: int = 0
    seconds: float = 0


class Part(Wire):
    """A model that answered in one stage of a build: `plan`, a phase, or `finish`."""

    stage: str
    agent: str
    model: str


class Build(Wire):
    """`id` is also the id of the thread that holds its messages."""

    id: str
    project: str
    path: str
    status: Status = "queued"
    lang: Language | None = None
    phase: PhaseName | None = None
    ordered_at: datetime | None = None
    # The start of the request, once moderation has passed it.
    headline: str | None = None
    models: list[Part] = Field(default_factory=list)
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

    @computed_field(alias="resumable")  # type: ignore[prop-decorator]
    @property
    def is_resumable(self) -> bool:
        return self.is_over and not self.flagged and (self.status == "failed" or self.error is not None)


class Call(Wire):
    """A tool that an agent called. One that was not carried out, or that wrote a file, has no result."""

    name: str
    argument: str = ""
    result: str | None = None


class Note(Wire):
    """The data of a `build` event."""

    project: str
    status: Status
    text: str
    details: str = ""
    # Who is asked for a step, or has made the calls. The text starts with this id and a colon.
    agent: str | None = None
    calls: list[Call] = Field(default_factory=list)
    # Where a round ends: its number within the build, and what was found.
    round: int | None = None
    checks: list[Check] = Field(default_factory=list)


class Setup(Wire):
    """What a build was given."""

    order: Order
    # Every system prompt, from wherever it came. Empty until the build has started.
    prompts: dict[str, str]


class Impact(Wire):
    """What an order would do to the files that its project has. The history keeps them all."""

    # Removed by `fresh`, or overwritten by one of the order's tests.
    replaced: list[str]
    may_change: list[str]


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


class ReadyRequest(Wire):
    lang: Language
    request: str


def ready_requests() -> dict[str, ReadyRequest]:
    listed = read_toml(Path(__file__).with_name("ready.toml"))
    return {name: ReadyRequest.model_validate(one) for name, one in listed.items()}
