"""What is inside an envelope: an HTTP call, or one piece of its answer, as a DIDComm message."""

import time
from collections.abc import Iterable
from typing import Literal, Self

from pydantic import BaseModel, Field, ValidationError

from shared.messages import new_id
from shared.sealing.envelope import MAX_ENVELOPE, Cause, Key, Unopened, unseal

LIFETIME = 300
# Why an envelope was not opened, and what to do. Nobody can seal this answer, so only its name is passed on.
REFUSALS: dict[Cause, str] = {
    "too-large": f"The envelope is over {MAX_ENVELOPE // 2**20} MiB. Send less at a time.",
    "malformed": "The message is not DIDComm v2 authenticated encryption. Check the address and the versions.",
    "unknown-sender": "The sender's key is unknown. Compare `homecrew identity` with what the other side was given.",
    "wrong-recipient": "The message was sealed for another key. After a new key, add or join the agent again.",
    "altered": "The message was altered on its way. Check the network between the machines.",
}


class _Letter(BaseModel):
    id: str = Field(default_factory=new_id, max_length=128)
    typ: str = "application/didcomm-plain+json"
    sender: str = Field(validation_alias="from", serialization_alias="from")
    to: list[str]
    created_time: int = Field(default_factory=lambda: int(time.time()))

    model_config = {"validate_by_name": True, "serialize_by_alias": True}

    def to_bytes(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()

    @classmethod
    def opened(cls, envelope: bytes, own: Key, senders: Iterable[Key]) -> Self:
        sender, plaintext = unseal(envelope, own, senders)
        try:
            letter = cls.model_validate_json(plaintext)
        except ValidationError:
            raise Unopened("malformed") from None
        if letter.sender != owner_of(sender):
            raise Unopened("unknown-sender")
        if owner_of(own) not in letter.to:
            raise Unopened("wrong-recipient")
        return letter


class Request(BaseModel):
    # The receiver's, which it changes whenever it forgets the ids that it has seen.
    epoch: str
    method: Literal["GET", "POST", "PUT", "DELETE"]
    path: str = Field(pattern=r"^/[!-~]*$")
    content: str = ""


class Call(_Letter):
    type: Literal["urn:homecrew:link/1.0/call"] = "urn:homecrew:link/1.0/call"
    expires_time: int = Field(default_factory=lambda: int(time.time()) + LIFETIME)
    body: Request


class Piece(BaseModel):
    number: int
    last: bool
    status: int
    content: str
    # Only where the call was refused for naming another.
    epoch: str | None = None


class Answer(_Letter):
    type: Literal["urn:homecrew:link/1.0/answer"] = "urn:homecrew:link/1.0/answer"
    thid: str
    body: Piece


def owner_of(key: Key) -> str:
    return str(key.kid).partition("#")[0]
