"""The models that the operator has picked for members while the team ran, kept in the home."""

from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from shared.errors import InvalidInput, Unavailable
from shared.settings import Settings


class Pick(BaseModel):
    model: str
    # What the member's settings named at the time. Once they name another, that is the later word.
    over: str | None = None


_PICKS = TypeAdapter(dict[str, Pick])


def _file(settings: Settings) -> Path:
    return settings.data_dir / "models.json"


def read_picks(settings: Settings) -> dict[str, Pick]:
    file = _file(settings)
    try:
        return _PICKS.validate_json(file.read_bytes()) if file.exists() else {}
    except (OSError, ValidationError) as error:
        raise InvalidInput(f"{file} cannot be read. Delete it, and pick the models again.") from error


def write_picks(settings: Settings, picks: dict[str, Pick]) -> None:
    draft = _file(settings).with_suffix(".new")
    try:
        draft.write_bytes(_PICKS.dump_json(picks, indent=2))
        draft.replace(_file(settings))
    except OSError as error:
        raise Unavailable(
            f"Cannot write {draft}: {error.strerror}. Put that right, then try again."
        ) from error
