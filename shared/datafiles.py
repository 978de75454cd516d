"""Reading the files that users write."""

import io
import tomllib
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import BaseModel, ValidationError

from shared.errors import InvalidInput, TooLarge, explain_problems

MAX_FILE = 1_000_000
_PASTED = {"\xa0": "a no-break space", "\u201c": "curly quotes", "```": "a code fence"}


def expanded(path: str | Path) -> Path:
    """A path as it was typed, with `~` for a user's folder."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        raise InvalidInput(f"{path} is in the folder of a user who is not known. Yours is ~/.") from None


def read_stream(stream: BinaryIO, source: object) -> str:
    """UTF-8 text with any system's line ends."""
    not_text = InvalidInput(f"{source} is not UTF-8 text. Save it as UTF-8.")
    decoded = io.TextIOWrapper(stream, encoding="utf-8-sig")
    try:
        text = decoded.read(MAX_FILE + 1)
    except UnicodeDecodeError as error:
        raise not_text from error
    finally:
        decoded.detach()  # Or it would close standard input.
    if "\0" in text:
        raise not_text
    if len(text) > MAX_FILE:
        raise TooLarge(f"{source} is over {MAX_FILE:,} characters. Shorten it.")
    return text


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return read_stream(file, path)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from error


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except ValueError as error:
        hints = (
            f" It holds {what}, as pasted text often does." for mark, what in _PASTED.items() if mark in text
        )
        raise InvalidInput(f"{path} is not valid TOML: {error}.{next(hints, '')}") from error
    except RecursionError:
        raise InvalidInput(f"{path} is nested too deeply. Check its brackets.") from None


def validated[Shape: BaseModel](shape: type[Shape], values: object, source: object) -> Shape:
    """Check `values`, blaming `source` for what is wrong."""
    try:
        return shape.model_validate(values)
    except ValidationError as error:
        raise InvalidInput(f"{source}: {explain_problems(error.errors(), _keys(shape))}.") from error


def load_toml[Shape: BaseModel](shape: type[Shape], path: Path) -> Shape:
    return validated(shape, read_toml(path), path)


def _keys(shape: type[BaseModel]) -> list[str]:
    schema = shape.model_json_schema(by_alias=False)
    return [
        key for table in (schema, *schema.get("$defs", {}).values()) for key in table.get("properties", ())
    ]
