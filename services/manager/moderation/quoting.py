"""Telling an author's own words from what it only repeats."""

import re
from collections.abc import Sequence
from functools import cached_property

from shared.moderation.prose import QUOTATION
from shared.moderation.spelling import fold

_WORD = re.compile(r"[^\W_]+")
# Fewer words in a row are often shared by chance: "I am going to".
_RUN = 5


class Shown:
    """What an author was given. It is read only once a layer has flagged something."""

    def __init__(self, given: Sequence[str]) -> None:
        self._given = given

    @cached_property
    def _runs(self) -> set[tuple[str, ...]]:
        return {
            tuple(words[start : start + length])
            for words in (_WORD.findall(fold(source)) for source in self._given)
            for length in range(1, _RUN + 1)
            for start in range(len(words) - length + 1)
        }

    def own_words(self, text: str) -> str | None:
        """`text` without the runs of words and the short quotations that were given; None if it has none."""
        whole = fold(text)
        if tuple(_WORD.findall(whole)) in self._runs:
            return ""
        text = QUOTATION.sub(self._unless_given, whole)
        found = list(_WORD.finditer(text))
        kept, position = [], 0
        for start in range(len(found) - _RUN + 1):
            run = found[start : start + _RUN]
            if tuple(word[0] for word in run) in self._runs:
                kept.append(text[position : run[0].start()])
                position = run[-1].end()
        own = " ".join(filter(None, [*kept, text[position:]]))
        if own == whole:
            return None
        return own if _WORD.search(own) else ""

    def _unless_given(self, quotation: re.Match[str]) -> str:
        return " " if tuple(_WORD.findall(quotation[0])) in self._runs else quotation[0]
