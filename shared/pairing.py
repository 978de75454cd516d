"""How the manager and an agent know each other: their keys, and the line that they talk over."""

import base64
import hashlib
import json
import os
import secrets
import tempfile
from pathlib import Path
from typing import Protocol

import httpx
from pydantic import BaseModel, Field, ValidationError

from shared.addresses import host_of, is_loopback
from shared.errors import InvalidInput
from shared.http import request_for
from shared.personas import MANAGER, Persona
from shared.sealing.didkey import did_of
from shared.settings import Settings

KEY_HEADER = "x-homecrew-key"
_32_BYTES = r"^[A-Za-z0-9_-]{42}[AEIMQUYcgkosw048]$"


class KeyPair(BaseModel):
    """The public and the private half of an X25519 JSON Web Key."""

    x: str = Field(pattern=_32_BYTES)
    d: str = Field(pattern=_32_BYTES, repr=False)

    @property
    def did(self) -> str:
        return did_of(base64.urlsafe_b64decode(f"{self.x}="))

    @property
    def password(self) -> str:
        """For plain calls on loopback, between two services that can both read this key."""
        return hashlib.sha256(f"homecrew loopback {self.d}".encode()).hexdigest()


class Line(Protocol):
    """Plain or sealed. The caller reads and closes the response."""

    async def send(self, method: str, path: str, body: str | None = None) -> httpx.Response: ...


class PlainLine:
    def __init__(self, http: httpx.AsyncClient, address: str, password: str) -> None:
        self._http = http
        self._address = address
        self._headers = {KEY_HEADER: password}

    async def send(self, method: str, path: str, body: str | None = None) -> httpx.Response:
        request = request_for(method, self._address + path, body, self._headers)
        return await self._http.send(request, stream=True)


class Pairing:
    """One service's own key, and those who may call it."""

    def __init__(self, settings: Settings, me: Persona, http: httpx.AsyncClient) -> None:
        self._settings = settings
        self._http = http
        self.me = me
        self.own = key_pair(settings, me.id)
        self.identities: dict[str, str] = {}
        # What the guard knows each peer by. A sealed peer's never leaves this process, so it cannot call plainly.
        self.keys: dict[str, str] = {}

    def is_sealed(self, peer: Persona) -> bool:
        return self._settings.encrypt or any(
            one.identity or not is_loopback(host_of(one.address)) for one in (self.me, peer)
        )

    def line_to(self, peer: Persona) -> Line:
        if not self.is_sealed(peer):
            return PlainLine(self._http, peer.address, self._password(peer))
        from shared.sealing.line import SealedLine  # joserfc is slow to import.

        return SealedLine(self._http, peer.id, peer.address, self.own.model_dump(), self._identity(peer))

    def trust(self, peer: Persona) -> None:
        self.identities[peer.id] = self._identity(peer)
        self.keys[peer.id] = secrets.token_hex() if self.is_sealed(peer) else self._password(peer)

    def forget(self, peer_id: str) -> None:
        del self.identities[peer_id], self.keys[peer_id]

    def _identity(self, peer: Persona) -> str:
        return peer.identity or key_pair(self._settings, peer.id).did

    def _password(self, peer: Persona) -> str:
        return key_pair(self._settings, self.me.id if peer.id == MANAGER else peer.id).password


def key_pair(settings: Settings, member_id: str, *, renew: bool = False) -> KeyPair:
    """Kept in the home. Whoever needs it first makes it."""
    path = settings.data_dir / "keys" / f"{member_id}.jwk"
    if renew:
        path.unlink(missing_ok=True)
    if not path.exists():
        from joserfc.jwk import OKPKey

        create_private(path, json.dumps(OKPKey.generate_key("X25519").as_dict(private=True)))
    try:
        return KeyPair.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InvalidInput(
            f"{path} is damaged. Restore it, or run `homecrew identity {member_id} --new`."
        ) from None


def create_private(path: Path, text: str) -> None:
    """Create a file that only its owner can read, whole or not at all. The first of two racers wins."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
        try:
            path.hardlink_to(draft.name)
        except FileExistsError:
            return
