"""The files in `.homecrew/` by which a repository says how it is tested and what its team is told."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from shared.builds import Commands
from shared.datafiles import read_toml, validated
from shared.errors import Conflict

SETTINGS_FOLDER = ".homecrew"


class RepositorySettings(BaseModel):
    """Nothing here may widen the sandbox or approve anything, since anyone may have written it."""

    model_config = ConfigDict(extra="forbid")

    check: Commands = []


def settings_file(folder: Path, name: str) -> tuple[Path, dict[str, Any]]:
    path = folder / SETTINGS_FOLDER / name
    if path.exists() and (path.is_symlink() or path.parent.is_symlink()):
        raise Conflict(f"{path} is behind a link, which is never read through. Copy the file there.")
    return path, read_toml(path) if path.exists() else {}


def settings_of(folder: Path) -> RepositorySettings:
    path, values = settings_file(folder, "settings.toml")
    return validated(RepositorySettings, values, path)
