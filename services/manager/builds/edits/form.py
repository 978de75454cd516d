"""What the forms of an edit have in common."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

from services.manager.builds.repository.text import hunks


class Refused(Exception):
    """The message is for the model: the cause, and what to do."""


def never(name: str) -> bool:
    return False


@dataclass(frozen=True)
class Target:
    """A file as it is before the edit. One that does not exist has no text."""

    path: str
    text: str
    # The lines that the model was asked to rewrite.
    shown: tuple[int, int] | None = None
    removable: Callable[[str], bool] = never

    def shows(self, start: int, end: int) -> bool:
        return bool(self.shown and start <= self.shown[1] and end >= self.shown[0])

    def with_text(self, text: str) -> Self:
        """The shown lines move with the edit."""
        if not self.shown:
            return replace(self, text=text)
        first, last = self.shown
        for start, stop, new in hunks(self.text.split("\n"), text.split("\n")):
            first += (len(new) - stop + start) * (stop < self.shown[0])
            last += (len(new) - stop + start) * (start < self.shown[1])
        return replace(self, text=text, shown=(first, last))


class Form(Protocol):
    def __call__(self, target: Target, code: str, /) -> str | None:
        """The file's new text, or None if the code is not in this form."""
