"""An X25519 public key, written as a did:key."""

from typing import Annotated

import base58
from pydantic import AfterValidator, StringConstraints

_PREFIX = "did:key:z"  # `z` stands for base58.
_X25519 = b"\xec\x01"  # Its multicodec number, as a varint.


def did_of(public_key: bytes) -> str:
    return _PREFIX + base58.b58encode(_X25519 + public_key).decode()


def public_key_of(did: str) -> bytes:
    try:
        public_key = base58.b58decode(did.removeprefix(_PREFIX))[len(_X25519) :]
        if len(public_key) == 32 and did_of(public_key) == did:
            return public_key
    except ValueError:
        pass
    raise ValueError("write the whole did:key:z6LS... that `homecrew identity` prints")


def key_id_of(did: str) -> str:
    return f"{did}#{did.removeprefix('did:key:')}"


Did = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=100),
    AfterValidator(lambda did: did_of(public_key_of(did))),
]
