"""What is asked of a build and what it reports, as the manager and the command line both see them."""

from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    computed_field,
    field_validator,
    model_validator,
)

from shared.datafiles import read_toml
from shared.messages import Wire
from shared.models.chat import Prompt
from shared.spellings import ANY_CASE, UNLESS_BLANK

MAX_REQUEST = 20_000
MAX_TEST_FILE = 200_000
MAX_PROMPT = 10_000
FIX = "Make the failing tests pass."
YES, NO = "yes", "no"
PROJECT_NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"

Language = Literal["python", "java", "web"]
PhaseName = Literal["generate", "verify", "test"]
PromptName = Literal["plan", "generate", "verify", "test", "package", "report", "house_rules"]
Status = Literal["queued", "running", "verified", "unverified", "failed", "cancelled", "interrupted"]
Basis = Literal["user_tests", "examples", "team_tests", "starts", "nothing"]
CheckKind = Literal["code", "compile", "start", "user_tests", "examples", "agreement", "team_tests", "review"]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_PROMPT)]
TestText = Annotated[str, Field(max_length=MAX_TEST_FILE)]
Commands = Annotated[
    list[Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000, pattern=r"^[^\x00]+$")]],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class Order(Wire):
    model_config = ConfigDict(extra="forbid")

    request: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_REQUEST)] = ""
    project: Annotated[str, StringConstraints(strip_whitespace=True, pattern=PROJECT_NAME)] | None = None
    # In place of a project: the full path of a git repository on the manager's machine.
    repo: Annotated[str, StringConstraints(max_length=4096, pattern=r"^[^\x00]+$")] | None = None
    # Make the failing tests pass. An order for a repository that has no request means this.
    fix: bool = False
    # Shell commands that test it, in place of those that its settings or its manifest give.
    check: Commands = Field([], max_length=20)
    # Which of the packages that a model names may be fetched: any, or those listed.
    allow_install: bool = False
    packages: list[Annotated[str, Field(max_length=200)]] = Field([], max_length=50)
    lang: Annotated[Language | None, ANY_CASE, UNLESS_BLANK] = None
    # The user's tests, by file name.
    tests: dict[str, TestText] = Field({}, max_length=20)
    fresh: bool = False
    # Run this phase alone. The request may then be left out, and is the project's latest.
    phase: Annotated[PhaseName | None, ANY_CASE, UNLESS_BLANK] = None
    rounds: int | None = Field(None, ge=1, le=100)
    max_tokens: int = Field(60_000, ge=1)
    max_seconds: float = Field(3600, gt=0, le=7 * 24 * 3600)
    # Someone is there to answer the build's questions, for each of which it waits up to `max_wait` seconds.
    interactive: bool = False
    max_wait: float = Field(1800, gt=0, le=7 * 24 * 3600)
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
        if (self.project is None) == (self.repo is None):
            raise ValueError("give either project, a name under workspace/, or repo, a git repository's path")
        if self.repo and (self.fresh or self.start_from):
            raise ValueError("fresh and startFrom are for a project; a repository is never emptied or copied")
        if not (self.request or self.phase or self.fix or self.repo):
            raise ValueError("request is missing; say what to build")
        if self.fix and (self.fresh or self.phase):
            raise ValueError("fix cannot go with fresh or phase; leave one of them out")
        if not (self.request or self.phase):
            self.request, self.fix = FIX, True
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


class Question(Wire):
    id: str = ""
    # What it is about, such as `package` or `clarification`.
    kind: str
    text: str
    details: str = ""
    choices: list[str] = Field(default_factory=list)
    # Whether an answer may be other than one of the choices.
    free_text: bool = False
    # What holds if nobody answers.
    default: str
    # Once it is settled: the answer, and whether that is the default for want of one.
    answer: str | None = None
    assumed: bool | None = None


class NextStep(Wire):
    action: Literal["resume", "add_test", "edit_tests", "allow_packages", "change_check", "change_request"]
    text: str


class Build(Wire):
    """`id` is also the id of the thread that holds its messages."""

    id: str
    # For a repository, its folder's name.
    project: str
    path: str
    repo: str | None = None
    # Its work as commits. None if it changed nothing, or only what the owner has not committed.
    branch: str | None = None
    # Whether its change is in the working tree.
    applied: bool = False
    # Whether an earlier version of it is, as after a change to its tests. `undo` takes that out.
    earlier_applied: bool = False
    # The files that it changes.
    changed: list[str] = Field(default_factory=list)
    # Packages that a model asked for, and that the order did not allow.
    packages: list[str] = Field(default_factory=list)
    # Where a fault that is still there was looked for, the likeliest first.
    places: list[str] = Field(default_factory=list)
    # The candidates that were tried there, in words.
    tried: str = ""
    status: Status = "queued"
    # What it waits to be told, while its status stays `running`.
    question: Question | None = None
    answered: list[Question] = Field(default_factory=list)
    lang: str | None = None
    phase: PhaseName | None = None
    ordered_at: datetime | None = None
    # The start of the request, unless moderation objects to it.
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
    # Why it can be neither resumed nor given other tests.
    obstacle: str | None = None
    next_steps: list[NextStep] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    transcript: str | None = None

    @property
    def is_over(self) -> bool:
        return self.status not in ("queued", "running")

    @computed_field(alias="resumable")  # type: ignore[prop-decorator]
    @property
    def is_resumable(self) -> bool:
        is_unfinished = self.status == "failed" or self.error is not None
        return self.is_over and is_unfinished and not (self.flagged or self.obstacle)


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
    # What the build now waits to be told.
    question: Question | None = None


class Remark(Wire):
    content: Words


class Answer(Wire):
    # The question's id, so that an answer which comes late is not taken for that of the next.
    question: str
    answer: Words


class Resumption(Wire):
    interactive: bool = False


class Retest(Resumption):
    model_config = ConfigDict(extra="forbid")

    # By file name or path: the tests to add or replace, and null for each to remove.
    tests: dict[str, TestText | None] = Field(min_length=1, max_length=20)


class BuildTest(Wire):
    path: str
    text: str
    author: Literal["user", "team"]


class Defaults(Wire):
    """What an order gets for each prompt and phase that it leaves out."""

    prompts: dict[str, str]
    agents: dict[PhaseName, str]


class Setup(Wire):
    """What a build was given."""

    order: Order
    # Every system prompt, from wherever it came. Empty until the build has started.
    prompts: dict[str, str]


class Impact(Wire):
    """What an order would do to the files that its project has."""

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
