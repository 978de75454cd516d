"""Keeping a model's `<think>` block out of its answer, while the answer is being written."""

import io
import re

from shared.models.chat import OnText

_OPEN, _CLOSE = "<think>", "</think>"
_THOUGHT = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)|\A(?:(?!<think>).)*?^</think>\s*", re.S | re.M)


def has_levels(model: str) -> bool:
    """gpt-oss cannot stop thinking, and can be asked to think little. `model` is a name or an architecture."""
    return "gptoss" in re.sub("[^a-z]", "", model.lower())


class Answer:
    """Passes text on as soon as it cannot be thinking.

    Some templates open the block themselves, so that only its end shows. Where that may be so, `hold` keeps
    everything back until the block or the answer ends.
    """

    def __init__(self, on_text: OnText | None, *, hold: bool) -> None:
        self.size = 0
        self._written = io.StringIO()
        # Its first and last few characters, so that no piece means reading it all again.
        self._start = self._end = ""
        self._on_text = on_text or (lambda piece: None)
        self._hold = hold
        self._flowing = False
        self._thought_is_over = False

    @property
    def written(self) -> str:
        return self._written.getvalue()

    @property
    def text(self) -> str:
        return (
            _THOUGHT.sub("", self.written, count=1)
            if _CLOSE in self.written or self._opened
            else self.written
        )

    @property
    def thought(self) -> str:
        """Empty for the empty block that some models write when thinking is turned off."""
        return self.written.removesuffix(self.text).replace(_OPEN, "").replace(_CLOSE, "").strip()

    @property
    def began_in_thought(self) -> bool:
        return self.text != self.written and not self._opened

    @property
    def _opened(self) -> bool:
        return self._start == _OPEN

    def add(self, piece: str) -> None:
        self.size += self._written.write(piece)
        self._start = (self._start + piece).lstrip()[: len(_OPEN)]
        self._end = self._end[1 - len(_CLOSE) :] + piece
        if self._flowing:
            if piece:
                self._on_text(piece)
            return
        may_be_thinking = self._hold or _OPEN.startswith(self._start)
        if _CLOSE in self._end:
            self._thought_is_over = self.text != self.written
        if self._thought_is_over or not may_be_thinking:
            self.release()

    def release(self) -> None:
        """Pass on what was held back."""
        if not self._flowing and (text := self.text).strip():
            self._flowing = True
            self._on_text(text)
