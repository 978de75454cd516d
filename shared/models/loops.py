"""Noticing that a reply only repeats itself.

Only an exact repetition counts, so a table or a list whose rows differ is never taken for one.
"""

import re

_WINDOW = 16_384
_STEP = 64
# Repeats and characters in all. A board's cells, a grid of zeros or a drawing's moves rightly repeat often.
_OF_SENTENCES, _OF_FILLER = (5, 600), (128, 4000)
_WORDS_IN_A_SENTENCE = 6
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>")
_ASKS_FOR_IT = re.compile(r"\b(?:times|repeat\w*|copies)\b", re.I)


class LoopWatch:
    def __init__(self, request: str) -> None:
        self._request = request
        self._is_wanted = bool(_ASKS_FOR_IT.search(request))
        self._tail = ""
        self._unchecked = 0
        # Once it loops: how many characters at its end say nothing new.
        self.surplus = 0

    def add(self, piece: str) -> None:
        self._tail = (self._tail + piece)[-_WINDOW:]
        self._unchecked += len(piece)
        if self._unchecked >= _STEP:
            self._unchecked, self.surplus = 0, self._surplus()

    def _surplus(self) -> int:
        tail = self._tail
        if (earlier := tail.rfind(tail[-_STEP:], 0, -1)) < 0:
            return 0
        unit, repeats = tail[earlier + _STEP :], 1
        while tail.endswith(unit, 0, len(tail) - repeats * len(unit)):
            repeats += 1
        words = set(re.findall(r"[^\W\d_]{2,}", unit))
        is_sentence = len(words) >= _WORDS_IN_A_SENTENCE and not _MARKUP.search(2 * unit)
        fewest, shortest = _OF_SENTENCES if is_sentence and not self._is_wanted else _OF_FILLER
        if repeats < fewest or repeats * len(unit) < shortest or unit * (repeats - 1) in self._request:
            return 0
        return (repeats - 1) * len(unit)
