"""Choosing a model's context size."""

import os
from collections.abc import Mapping
from typing import Any

_SIZES = (24576, 16384, 8192)
_SMALLEST = 4096


def context_size(model_info: Mapping[str, Any], wanted: int | None, memory: int | None = None) -> int:
    """Depends only on the model and the machine, so that every service asks for the same and none reloads it."""
    architecture = model_info.get("general.architecture")

    def number(name: str) -> int:
        value = model_info.get(f"{architecture}.{name}")
        return value if isinstance(value, int) else 0

    if wanted is None:
        memory = memory or os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        heads = number("attention.head_count") or 1
        head_size = number("attention.key_length") or number("embedding_length") // heads
        # Keys and values, two bytes each, in every layer. A model that does not say costs what an 8B one does.
        per_token = 4 * number("block_count") * (number("attention.head_count_kv") or heads) * head_size
        fitting = (size for size in _SIZES if size * (per_token or 131072) <= memory / 8)
        wanted = next(fitting, _SMALLEST)
    return min(wanted, number("context_length") or wanted)
