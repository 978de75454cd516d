"""The agents that were added from other machines. The manager writes the list, and everyone in its home reads it."""

import os
from pathlib import Path
from typing import Any

from pydantic import BaseModel, TypeAdapter, ValidationError

from shared.errors import InvalidInput, Unavailable
from shared.settings import Settings


class Joined(BaseModel):
    url: str
    identity: str
    # As the agent introduced itself. It counts where this machine has no file for that id.
    persona: dict[str, Any]


def read_joined(settings: Settings) -> dict[str, Joined]:
    path = _path(settings)
    if not path.exists():
        return {}
    try:
        return TypeAdapter(dict[str, Joined]).validate_json(path.read_bytes())
    except ValidationError:
        raise InvalidInput(f"{path} is damaged. Delete it, and add those agents again.") from None


def write_joined(settings: Settings, joined: dict[str, Joined]) -> None:
    draft = _path(settings).with_suffix(".new")
    try:
        with draft.open("wb") as file:
            file.write(TypeAdapter(dict[str, Joined]).dump_json(joined, indent=2))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(_path(settings))
    except OSError as error:
        raise Unavailable(
            f"Cannot write {draft}: {error.strerror}. Check the disk and the folder."
        ) from error


def _path(settings: Settings) -> Path:
    return settings.data_dir / "joined.json"
