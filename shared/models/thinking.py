"""Keeping a model's thinking out of its answer, while the answer is being written."""

import io
import re

from shared.models.chat import OnText

_OPEN, _CLOSE = "<think>", "</think>"
# How the families of models open and close their thinking.
_BLOCKS = {
    _OPEN: _CLOSE,
    "<seed:think>": "</seed:think>",
    "[THINK]": "[/THINK]",
    "◁think▷": "◁/think▷",
    "<|channel>thought": "<channel|>",
}
# gpt-oss writes messages on named channels, and only the one on `final` is for the reader.
_CHANNELS = ("<|channel|>", "<|start|>")
_FINAL = re.compile(
    r"<\|channel\|> ?final\b.{0,40}?<\|message\|>(.*?)(?:<\|(?:return|end|start)\|>|\Z)", re.S
)
_OPENINGS = (*_BLOCKS, *_CHANNELS)
_LONGEST_MARK = max(map(len, (*_OPENINGS, *_BLOCKS.values())))
_UNOPENED = re.compile(r"\A((?:(?!<think>).)*?)^</think>\s*", re.S | re.M)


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
        return self._parts()[1]

    @property
    def thought(self) -> str:
        """Empty for the empty block that some models write when thinking is turned off."""
        return self._parts()[0].strip()

    @property
    def began_in_thought(self) -> bool:
        return self.text != self.written and not self._opening

    @property
    def _opening(self) -> str:
        return next((mark for mark in _OPENINGS if self._start.startswith(mark)), "")

    def _parts(self) -> tuple[str, str]:
        written, opening = self.written, self._opening
        if opening in _CHANNELS:
            final = _FINAL.search(written)
            return (written[: final.start()], final[1]) if final else (written, "")
        if opening:
            thought, _, text = written.lstrip().removeprefix(opening).partition(_BLOCKS[opening])
            return thought, text.lstrip()
        if _CLOSE in written and (found := _UNOPENED.match(written)):
            return found[1], written[found.end() :]
        return "", written

    def add(self, piece: str) -> None:
        self.size += self._written.write(piece)
        if self._flowing:
            if piece:
                self._on_text(piece)
            return
        self._start = (self._start + piece).lstrip()[:_LONGEST_MARK]
        self._end = self._end[-_LONGEST_MARK:] + piece
        opening = self._opening
        if opening in _CHANNELS:  # More marks may follow the answer, so it waits for the end.
            return
        may_be_thinking = self._hold or opening or any(mark.startswith(self._start) for mark in _OPENINGS)
        if _BLOCKS.get(opening, _CLOSE) in self._end:
            self._thought_is_over = self.text != self.written
        if self._thought_is_over or not may_be_thinking:
            self.release()

    def release(self) -> None:
        """Pass on what was held back."""
        if not self._flowing and (text := self.text).strip():
            self._flowing = True
            self._on_text(text)
