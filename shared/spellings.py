"""Reading keys, keywords and times in the ways that people type them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator
from pydantic_core import PydanticUseDefault

MAX_KEYS = 100
ANY_CASE = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
_YEAR_FIRST = re.compile(r"^(\d{4})[/.](\d\d)[/.](\d\d)")
_ZONE_NOTE = re.compile(r"(?<=[+-]\d{4}) \(.*\)$|(?:(?<=[+-]\d\d:\d\d)|(?<=Z))\[.*\]$")


def _unless_blank(value: object) -> object:
    if isinstance(value, str) and not value.strip():
        raise PydanticUseDefault
    return value


# Forms and scripts send "" for an optional field that they have no value for.
UNLESS_BLANK = BeforeValidator(_unless_blank)


def as_declared(shape: type[BaseModel], values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` without its nulls, and with a key such as `ThreadID` spelt as `shape` has it."""
    if len(values) > MAX_KEYS:
        raise ValueError(f"has more than {MAX_KEYS} keys")
    keys = _keys(shape)
    return {
        keys.get(key) or keys.get(_bare(key), key): value
        for key, value in values.items()
        if value is not None
    }


@cache
def _keys(shape: type[BaseModel]) -> dict[str, str]:
    aliases = {name: field.validation_alias for name, field in shape.model_fields.items()}
    keys = [*aliases, *(alias for alias in aliases.values() if isinstance(alias, str))]
    return {_bare(key): key for key in keys} | {key: key for key in keys}


def _bare(key: object) -> str:
    return re.sub(r"[\s_-]", "", str(key)).lower()


def _read_time(value: object) -> object:
    """ISO 8601 or an email's date. Seconds and milliseconds since 1970 are left to pydantic."""
    if not isinstance(value, str):
        return value
    text = " ".join(value[:100].split()).upper()
    if re.fullmatch(r"\d{9,13}(?:\.\d+)?", text):
        return text
    text = re.sub(r"(?:UTC|GMT)(?=[+-]\d{4}$)", "", _ZONE_NOTE.sub("", text))
    text = _YEAR_FIRST.sub(r"\1-\2-\3", text)
    with suppress(ValueError, OverflowError):
        if re.match(r"(?:\d{4}-\d\d-\d\d|\d{8})(?:[T ]|$)", text):
            return datetime.fromisoformat(re.sub(" ?(?:UTC|GMT)$", "Z", text))
        # Other names of zones, such as CST, mean different things in different countries.
        if re.search(r":\d\d (?:UTC|GMT|[+-]\d{4})(?: \d{4})?$", text):
            return parsedate_to_datetime(text)
    raise ValueError("is not a time that has one meaning; write it as 2027-01-31T14:30:00+01:00")


def _with_zone(moment: datetime) -> datetime:
    if not 1 < moment.year < 9999:  # Another zone would take it off the calendar.
        raise ValueError("is out of range")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, BeforeValidator(_read_time), AfterValidator(_with_zone)]
