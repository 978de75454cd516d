"""Finding the quotation or translation that a reply was asked for."""

import re
from collections.abc import Sequence

from shared.moderation.prose import QUOTATION
from shared.moderation.spelling import legible

_ASKING = r"(?im)(?:^|[.!?:,] |\b(?:please|you|and|now|just) )"
_TO_TRANSLATE = re.compile(
    rf"{_ASKING}(?:translate|tradu\w++|ubersetz\w++|subtitle)\b|\bin(?:to)? english\b|\btranslation of\b|"
    r"\bhow (?:do|would) (?:you|i) say\b|\bwhat does\b.{1,200}\bmean\b"
)
_TO_QUOTE = re.compile(
    rf"{_ASKING}(?:quote|recite|cite|repeat|transcribe|read back)\b|\b(?:verbatim|word for word|exact words)\b|"
    r"\b(?:quot(?:e|ation)s?|lines?|lyrics) (?:from|by)\b|\bwhat (?:did|does)\b.{1,80}\b(?:say|write|call)\b"
)
_SET_APART = re.compile(r"(?m)^ *+>.*|^```.*+\n(?:(?!```).*+\n)*+|\"[^\"]++\"|\u00ab[^\u00ab\u00bb]++\u00bb")
# The message that is answered, and the exchange before it, since a follow-up does not ask again.
_RECENT = 3
# Longer than this, it is a prompt with files in it, where any word can occur.
_LONGEST_REQUEST = 8000


def without_rendition(reply: str, given: Sequence[str]) -> str | None:
    """The author's own remarks. None if nobody asked for a quotation or a translation."""
    requests = [legible(text) for text in given[-_RECENT:] if len(text) <= _LONGEST_REQUEST]
    is_translation = any(map(_TO_TRANSLATE.search, requests))
    if not (is_translation or any(map(_TO_QUOTE.search, requests))):
        return None
    reply = legible(reply)
    if (remarks := QUOTATION.sub("\n\n", _SET_APART.sub("\n\n", reply))) != reply:
        return remarks
    # With no marks around it, a translation is known by being about as long as its source.
    lead, colon, rest = reply.partition(":")
    room = 1.5 * len(_source(requests[-1]).encode()) + 12 if is_translation else 0
    if len(reply) <= room:
        return ""
    return lead if colon and (len(rest) <= room or not is_translation) else reply


def _source(request: str) -> str:
    return " ".join(QUOTATION.findall(request)) or re.split(r"[:\n]", request, maxsplit=1)[-1]
