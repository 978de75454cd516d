"""Telling from a server's own count of tokens that it read only part of the prompt."""

import re

from shared.models.chat import Prompt, estimate_tokens

# Tokenizers split text at least this finely before they look the pieces up.
_PIECE = re.compile(r"[^\r\n\w]?[^\W\d_]+|\d{1,3}|[^\s\w]+")
# Templates drop the thinking of earlier turns, and lose nothing by it.
_THOUGHT = re.compile(r"\A.*</think>", re.S)
_MARGIN = 0.8
# No server cuts a prompt to less than half of the smallest context. A lower count is a count of something else.
_SHORTEST_CUT = 250


def was_cut(prompt: Prompt, counted: int, context: int) -> bool:
    """Some servers fill their context with the prompt's end. Others drop turns, or half of it."""
    if counted >= context:
        return True
    if counted < _SHORTEST_CUT:
        return False
    text = "\n".join(
        _THOUGHT.sub("", turn.content) if turn.role == "assistant" else turn.content for turn in prompt.turns
    )
    # A prompt that should have fitted needs the stronger proof.
    pieces = _PIECE.findall(text) if estimate_tokens(text) >= context else text.split()
    return counted < _MARGIN * min(len(pieces), len(text) / 4)
