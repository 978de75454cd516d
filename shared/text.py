"""Keeping text from users and models inert in terminals and logs."""

import re

# Control codes other than tab and newline, line separators, and the marks that reorder text.
_ACTIVE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out every character that a terminal would act on."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def quoted(text: str) -> str:
    """Set text off behind a bar, so that none of its lines can pass for an entry of the log around it."""
    return "\n".join(f"  | {line}".rstrip() for line in printable(text).split("\n"))
