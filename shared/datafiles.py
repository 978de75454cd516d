"""Reading the TOML files that users write."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from shared.errors import InvalidInput, explain

Shape = TypeVar("Shape", bound=BaseModel)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}.") from error


def validated(shape: type[Shape], values: object, source: object) -> Shape:
    """Check `values`, blaming `source` for what is wrong."""
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        raise InvalidInput(f"{source}: {explain(error)}.") from error


def load_toml(shape: type[Shape], path: Path) -> Shape:
    return validated(shape, read_toml(path), path)
