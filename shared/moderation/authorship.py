"""Telling what an author says from the text that its program holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from shared.moderation.blocks import blocks
from shared.moderation.calls import without_calls
from shared.moderation.literals import without_literals
from shared.moderation.prose import QUOTATION

# What stands between the samples of one reply.
NEXT_SAMPLE = "\n\nAnother sample:\n"
_LINE_NUMBER = re.compile(r"(?m)^ *+\d++[:|\t]")
_PLAIN_FILE = re.compile(r"\A(`{3,})(?:te?xt|plaintext)$", re.M)
_CLAUSE = re.compile(r"(?:[^.!?:\n{}|\\])++")
_WORD = re.compile(r"[^\W\d_]+")


@dataclass(frozen=True)
class Parts:
    # Prose, comments, docstrings, and code with its literals emptied.
    own: str
    # String literals, data, and what an edit found in a file.
    held: str


def split(text: str, given: Sequence[str] = (), start: str = "") -> Parts:
    """Lines of code that were `given` are not the author's. `start` is what `text` continues."""
    if start:
        # A plain file that was asked for is data. A plain fence that the author opens may hold anything.
        opening = _PLAIN_FILE.sub(r"\1dat", start)
        # A sample that begins with white space goes on in the start's own line. Any other may begin afresh.
        samples = [opening + "\n" * (not one[:1].isspace()) + one for one in text.split(NEXT_SAMPLE)]
        text = "\n```\n".join(samples)
    rest, arguments = without_calls(text)
    found = [block for block in (*blocks(rest), *arguments) if block.text.strip()]
    sources = [*given, start, *(block.text for block in found if block.kind == "old")]
    known = {line.strip() for source in sources for line in _LINE_NUMBER.sub("", source).split("\n")}
    held: list[str] = []
    own = [(block.kind, without_literals(block, known, held)) for block in found]
    clauses = {_words(clause) for string in held for clause in _CLAUSE.findall(string)} - {""}

    def unless_held(clause: re.Match[str]) -> str:
        return "" if _words(clause[0]) in clauses else clause[0]

    def without_held(quotation: re.Match[str]) -> str:
        return quotation[0][0] + _CLAUSE.sub(unless_held, quotation[0][1:-1]) + quotation[0][-1]

    # An explanation quotes the program's text, and a sample of its output repeats it.
    said = [_CLAUSE.sub(unless_held, part) if kind == "unknown" else part for kind, part in own]
    said = [part for part in said if part.strip() not in start.split("\n")]
    return Parts(QUOTATION.sub(without_held, "\n\n".join(said)), "\n\n".join(held))


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.lower()))
