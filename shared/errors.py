"""Failures that a person can act on. Each text names the cause and the next step."""

from pydantic import ValidationError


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


def explain(error: ValidationError) -> str:
    """Say which fields are wrong and why, without repeating their values."""
    problems = []
    for problem in error.errors()[:5]:
        place = ".".join(str(part)[:40] for part in problem["loc"])
        cause = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            cause = "unknown key; check its spelling"
        problems.append(f"{place}: {cause}" if place else cause)
    return "; ".join(problems)
