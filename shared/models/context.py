"""Choosing a model's context size."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from shared.models.hardware import main_memory

_SIZES = (24576, 16384, 8192)
_SMALLEST = 4096
# Prompts that Ollama keeps cached for a model. It uses a second slot only once two calls have overlapped.
SLOTS = 2
# For the driver and the buffers of a calculation.
_CARD_RESERVE = 2**30


@dataclass(frozen=True)
class Room:
    """Where a model is loaded. Ollama gives each slot a whole context of its own."""

    memory: int
    slots: int = SLOTS
    card: int = 0
    weights: int = 0

    @property
    def for_context(self) -> float:
        """A model that fits on the card should stay there with its context."""
        beside_weights = self.card - self.weights - _CARD_RESERVE
        return (beside_weights if beside_weights > 0 else self.memory / 4) / self.slots


def context_size(model_info: Mapping[str, Any], wanted: int | None, room: Room | None = None) -> int:
    """Depends only on the model and the machine, so that every service asks for the same and none reloads it."""
    wanted = wanted or largest_context(model_info, room)
    return min(wanted, _number(model_info, "context_length") or wanted)


def largest_context(model_info: Mapping[str, Any], room: Room | None = None) -> int:
    available = (room or Room(main_memory())).for_context
    return next((size for size in _SIZES if size * cache_bytes(model_info) <= available), _SMALLEST)


def cache_bytes(model_info: Mapping[str, Any]) -> int:
    """For one token: keys and values, two bytes each, in every layer. An 8B model's, if it does not say."""
    number = partial(_number, model_info)
    heads = number("attention.head_count") or 1
    head_size = number("attention.key_length") or number("embedding_length") // heads
    # Hybrid models give one count for each layer, most of them 0, and Ollama leaves such lists out.
    is_given = any(name.endswith(".attention.head_count_kv") for name in model_info)
    cached_heads = number("attention.head_count_kv") if is_given else heads
    return 4 * number("block_count") * cached_heads * head_size or 131072


def _number(model_info: Mapping[str, Any], name: str) -> int:
    value = model_info.get(f"{model_info.get('general.architecture')}.{name}")
    return value if isinstance(value, int) else 0
