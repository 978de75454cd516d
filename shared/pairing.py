"""The key that the manager and one agent know each other by."""

import os
import secrets
import tempfile
from pathlib import Path

from shared.personas import Persona
from shared.settings import Settings

KEY_HEADER = "x-homecrew-key"


def pairing_key(settings: Settings, agent: Persona) -> str:
    """The agent's key setting; else a file in the shared home, which whoever starts first creates."""
    if agent.key:
        return agent.key
    path = settings.data_dir / "keys" / f"{agent.id}.key"
    if not path.exists():
        create_private(path, secrets.token_urlsafe(32))
    return path.read_text().strip()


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
