"""Failures that a person can act on. Each text names the cause and the next step."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import Any


class HomecrewError(Exception):
    """Shown as one line in a terminal, or as `{"error": ...}` under `status` over HTTP."""

    status = 500


class InvalidInput(HomecrewError):
    status = 400


class Unauthorized(HomecrewError):
    status = 401


class Forbidden(HomecrewError):
    status = 403


class NotFound(HomecrewError):
    status = 404


class Conflict(HomecrewError):
    status = 409


class TooLarge(HomecrewError):
    status = 413


class ContextOverflow(TooLarge):
    """The prompt does not fit in the model's context."""


class Busy(HomecrewError):
    status = 429


class Failed(HomecrewError):
    """An agent or a model was reached, and gave no usable answer."""

    status = 502


class Unavailable(HomecrewError):
    """An agent, a model server or the record cannot be reached just now."""

    status = 503


class TimedOut(HomecrewError):
    status = 504


def error_for(status: int, text: str) -> HomecrewError:
    """Turn another service's error answer back into the error that it raised."""
    kinds = {kind.status: kind for kind in HomecrewError.__subclasses__()}
    return kinds.get(status, Failed)(text)


def nearest(word: str, words: Collection[str], cutoff: float = 0.6) -> str | None:
    return next(iter(difflib.get_close_matches(word, words, n=1, cutoff=cutoff)), None)


def explain_problems(problems: Sequence[Mapping[str, Any]], keys: Collection[str] = ()) -> str:
    """Say which fields are wrong and why, without repeating their values. `keys` are those that exist."""
    causes = []
    # A misspelt key comes first, since it explains why another is missing.
    for problem in sorted(problems, key=lambda problem: problem["type"] != "extra_forbidden")[:5]:
        path = problem["loc"][:6]
        if len(path) > 1 and path[0] in ("body", "query", "path", "header"):
            path = path[1:]
        place = ".".join(str(part)[:40] for part in path).encode(errors="replace").decode()
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = f"unknown key; {_advice_on(str(path[-1])[:40], keys)}"
        elif problem["type"] == "json_invalid":
            place, cause = "", f"not JSON ({problem['ctx']['error']}, at character {place})"
        causes.append(f"{place}: {cause}" if place else cause)
    return "; ".join(causes)


def _advice_on(key: str, keys: Collection[str]) -> str:
    if key in keys:
        return "it belongs under another heading"
    return f"the nearest is {meant}" if (meant := nearest(key.lower(), keys)) else "check its spelling"
