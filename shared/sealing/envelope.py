"""DIDComm's authcrypt envelope. The cryptography is joserfc's; the headers that DIDComm asks for are set here."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, Literal

from joserfc import jwe
from joserfc.drafts.jwe_ecdh_1pu import register_ecdh_1pu
from joserfc.errors import JoseError
from joserfc.jwk import ECKey, OKPKey
from joserfc.util import json_b64decode, urlsafe_b64decode, urlsafe_b64encode

from shared.sealing.didkey import did_of, key_id_of, public_key_of

MEDIA_TYPE = "application/didcomm-encrypted+json"
MAX_ENVELOPE = 8 * 2**20
_SUITE = {"alg": "ECDH-1PU+A256KW", "enc": "A256CBC-HS512"}
_X25519 = {"kty": "OKP", "crv": "X25519"}

register_ecdh_1pu()
_REGISTRY = jwe.JWERegistry(algorithms=list(_SUITE.values()))
_REGISTRY.max_ciphertext_length = MAX_ENVELOPE

Key = OKPKey | ECKey
Cause = Literal["too-large", "malformed", "unknown-sender", "wrong-recipient", "altered"]


class Unopened(Exception):
    def __init__(self, cause: Cause) -> None:
        self.cause = cause


def private_key(halves: Mapping[str, str]) -> OKPKey:
    did = did_of(urlsafe_b64decode(halves["x"].encode()))
    return OKPKey.import_key({**_X25519, **halves, "kid": key_id_of(did)})


@lru_cache(maxsize=256)
def public_key(did: str) -> OKPKey:
    return OKPKey.import_key({**_X25519, "x": _encoded(public_key_of(did)), "kid": key_id_of(did)})


def seal(plaintext: bytes, sender: OKPKey, recipient: OKPKey) -> bytes:
    ephemeral = OKPKey.generate_key("X25519")
    protected = {
        "typ": MEDIA_TYPE,
        **_SUITE,
        "skid": sender.kid,
        **_parties(str(sender.kid), [str(recipient.kid)]),
        "epk": ephemeral.as_dict(private=False),
    }
    message = jwe.GeneralJSONEncryption(protected, plaintext)
    message.add_recipient(key=recipient)
    message.recipients[0].ephemeral_key = ephemeral
    envelope = jwe.encrypt_json(message, None, registry=_REGISTRY, sender_key=sender)
    # joserfc repeats `epk` here, and a header may stand in one place only.
    envelope["recipients"][0]["header"] = {"kid": recipient.kid}
    return json.dumps(envelope, separators=(",", ":")).encode()


def unseal(sealed: bytes, own: Key, senders: Iterable[Key]) -> tuple[Key, bytes]:
    """Which of the senders sealed it, and what it says."""
    if len(sealed) > MAX_ENVELOPE:
        raise Unopened("too-large")
    try:
        envelope = json.loads(sealed)
        protected = json_b64decode(envelope["protected"].encode())
        recipients: dict[str, Any] = {one["header"]["kid"]: one for one in envelope["recipients"]}
        sender_id = urlsafe_b64decode(protected["apu"].encode()).decode()
        required = _SUITE | _parties(protected.get("skid", sender_id), recipients)
        is_authcrypt = required.items() <= protected.items() and "epk" in protected
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        is_authcrypt = False
    if not is_authcrypt:
        raise Unopened("malformed")
    if (sender := next((key for key in senders if key.kid == sender_id), None)) is None:
        raise Unopened("unknown-sender")
    if own.kid not in recipients:
        raise Unopened("wrong-recipient")
    try:
        ours = envelope | {"recipients": [recipients[own.kid]]}
        return sender, jwe.decrypt_json(ours, own, registry=_REGISTRY, sender_key=sender).plaintext or b""
    except JoseError, ValueError, LookupError, TypeError, AttributeError:
        raise Unopened("altered") from None


def _parties(sender_id: str, recipient_ids: Iterable[str]) -> dict[str, str]:
    recipients = hashlib.sha256(".".join(sorted(recipient_ids)).encode()).digest()
    return {"apu": _encoded(sender_id.encode()), "apv": _encoded(recipients)}


def _encoded(value: bytes) -> str:
    return urlsafe_b64encode(value).decode()
