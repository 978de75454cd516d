"""Keeping a model's `<think>` block out of its answer, while the answer is being written."""

import re

from shared.models.chat import OnText

_OPEN, _CLOSE = "<think>", "</think>"
_THOUGHT = re.compile(r"\A\s*<think>.*?(?:</think>\s*|\Z)|\A(?:(?!<think>).)*?^</think>\s*", re.S | re.M)


class Answer:
    """Passes text on as soon as it cannot be thinking.

    Some templates open the block themselves, so that only its end shows. Where that may be so, `hold` keeps
    everything back until the block or the answer ends.
    """

    def __init__(self, on_text: OnText | None, *, hold: bool) -> None:
        self.written = ""
        self._on_text = on_text or (lambda piece: None)
        self._hold = hold
        self._flowing = False

    @property
    def text(self) -> str:
        return (
            _THOUGHT.sub("", self.written, count=1)
            if _CLOSE in self.written or self._opened
            else self.written
        )

    @property
    def began_in_thought(self) -> bool:
        return self.text != self.written and not self._opened

    @property
    def _opened(self) -> bool:
        return self.written.lstrip().startswith(_OPEN)

    def add(self, piece: str) -> None:
        self.written += piece
        if self._flowing:
            if piece:
                self._on_text(piece)
            return
        may_be_thinking = self._hold or _OPEN.startswith(self.written.lstrip()[: len(_OPEN)])
        if not may_be_thinking or (_CLOSE in self.written and self.text != self.written):
            self.release()

    def release(self) -> None:
        """Pass on what was held back."""
        if not self._flowing and (text := self.text).strip():
            self._flowing = True
            self._on_text(text)
