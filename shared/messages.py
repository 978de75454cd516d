"""The typed message that everyone exchanges, and the bodies that carry it."""

import hashlib
import json
import uuid
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StringConstraints,
    field_serializer,
    field_validator,
    model_validator,
)
from pydantic.alias_generators import to_camel

from shared.errors import Conflict, TooLarge
from shared.models.chat import Completion, Prompt
from shared.spellings import ANY_CASE, UNLESS_BLANK, Moment, as_declared

MAX_CONTENT = 100_000
MAX_METADATA = 16_000
MAX_NESTING = 16
BLOCKED = "[blocked by moderation]"


# The letters, marks and digits of every script, which `\w` does not cover in JSON Schema.
_WORD = r"\p{L}\p{M}\p{N}_"
# With the apostrophe, dots and joiners that names have in some languages.
_NAME = _WORD + " .@'+\u2019\u00b7\u30fb\u200c\u200d"


def _joined(to: object) -> object:
    return ",".join(to) if isinstance(to, list) and all(isinstance(name, str) for name in to) else to


_Performative = Literal["inform", "request", "query", "respond", "propose", "accept", "reject", "apologize"]
Performative = Annotated[_Performative, ANY_CASE]
# The performative of a reply. `decide` leaves the choice between accept and reject to the speaker.
Wanted = Annotated[Literal[_Performative, "decide"], ANY_CASE]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=64, pattern=f"^[{_NAME}-]+$")
]
Recipients = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=f"^[{_NAME},-]+$"),
    BeforeValidator(_joined, json_schema_input_type=str | list[str]),
]
Id = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=128, pattern=f"^[{_WORD}][{_WORD}.:@+=-]*$"
    ),
    BeforeValidator(lambda value: str(value) if type(value) is int else value),
]


def within_limit(text: str) -> str:
    if len(text) > MAX_CONTENT:
        raise TooLarge(f"The text is over {MAX_CONTENT:,} characters. Send it in parts.")
    if text.isspace():
        raise ValueError("is blank")
    return text


Text = Annotated[str, StringConstraints(min_length=1), AfterValidator(within_limit)]


def new_id() -> str:
    return uuid.uuid4().hex


def now() -> datetime:
    return datetime.now(UTC)


class Wire(BaseModel):
    """JSON with camelCase names, read in any case. Null means the same as leaving a field out."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, values: Any) -> Any:
        return as_declared(cls, values) if isinstance(values, dict) else values

    def to_json(self) -> str:
        return self.model_dump_json(exclude_none=True)


class Cue(Wire):
    """Makes a message a stage direction, which says what kind of reply to give, and to whom."""

    model_config = ConfigDict(extra="forbid")

    to: Name | None = None
    performative: Wanted | None = None
    sentences: int | None = Field(None, ge=1, le=200)
    max_tokens: int | None = Field(None, ge=1)

    def given(self) -> dict[str, Any]:
        return self.model_dump(include=set(Cue.model_fields), exclude_none=True)


class Sampling(Wire):
    """How the model writes the reply, in place of the agent's own settings."""

    model_config = ConfigDict(extra="forbid")

    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    seed: int | None = Field(None, ge=-(2**63), lt=2**63)
    stop: list[Annotated[str, StringConstraints(min_length=1, max_length=200)]] = Field([], max_length=32)


class Message(Wire):
    sender: Name = Field(validation_alias="from", serialization_alias="from")
    recipient: Recipients = Field(validation_alias="to", serialization_alias="to")
    performative: Performative
    content: Text
    timestamp: Annotated[Moment, UNLESS_BLANK] = Field(default_factory=now)
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    id: Annotated[Id, UNLESS_BLANK] = Field(default_factory=new_id)
    thread_id: Annotated[Id | None, UNLESS_BLANK] = None
    in_reply_to: Annotated[Id | None, UNLESS_BLANK] = None
    cue: Cue | None = None
    sampling: Sampling | None = None

    @field_validator("metadata")
    @classmethod
    def _bounded(cls, metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if _depth(metadata) > MAX_NESTING:
            raise ValueError(f"is nested more than {MAX_NESTING} deep")
        if (
            metadata
            and len(json.dumps(metadata, ensure_ascii=False, allow_nan=False).encode()) > MAX_METADATA
        ):
            raise TooLarge(f"metadata is over {MAX_METADATA:,} bytes as JSON. Send less.")
        return metadata

    @field_serializer("timestamp")
    def _iso(self, moment: datetime) -> str:
        return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def message(self) -> Message:
        """The plain message, without what a subclass adds."""
        return Message.model_construct(**{name: getattr(self, name) for name in Message.model_fields})

    def digest(self) -> str:
        """Tells a repeat of this message from another one that reuses its id."""
        said = json.dumps([self.sender, self.recipient, self.performative, self.content])
        return hashlib.sha256(said.encode()).hexdigest()

    @property
    def subject(self) -> str | None:
        """The id of the message that a direction is about, which the speaker must see."""
        return self.in_reply_to if self.cue else None

    @property
    def audience(self) -> str:
        """Whom the reply addresses."""
        return (self.cue and self.cue.to) or self.sender

    def answer(self, performative: Performative, content: str, **metadata: JsonValue) -> Message:
        return Message(
            sender=self.recipient,
            recipient=self.audience,
            performative=performative,
            content=content,
            metadata=metadata,
            thread_id=self.thread_id,
            in_reply_to=self.id,
        )


def _depth(value: JsonValue) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


class History(Wire):
    """What an agent is shown of a thread."""

    # Once a thread has outgrown the context: its first message, and a summary that stands for `summarised` more.
    opening: str | None = None
    recap: str | None = None
    summarised: int = 0
    omitted: int = 0
    messages: list[Message] = Field(default_factory=list)


class Delivery(Message):
    """A message as the manager hands it to an agent: with its thread, or with the exact prompt to answer."""

    history: History | None = None
    prompt: Prompt | None = None


class Reply(Message):
    """An agent's answer. The manager also gets the prompt and the model's output behind it."""

    prompt: Prompt | None = None
    completion: Completion | None = None


class Problem(Wire):
    """Every failure has this shape. The other fields come with a flagged message."""

    error: str
    flagged: bool | None = None
    reason: str | None = None
    agent_response: Message | None = None


def reused_id() -> Conflict:
    return Conflict("That id belongs to a different message. Use a new id, or leave it out.")
