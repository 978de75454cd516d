"""The memory that models can use on this machine."""

import platform
import subprocess
from functools import cache

import psutil

_QUERY = ("nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits")
# What macOS lets its GPU have.
_APPLE_SHARE = 2 / 3


def main_memory() -> int:
    return psutil.virtual_memory().total


@cache
def nvidia_memory() -> int:
    """Of all cards together, since servers spread a model over them."""
    try:
        listed = subprocess.run(_QUERY, capture_output=True, text=True, timeout=10, check=True).stdout
    except OSError, subprocess.SubprocessError:
        return 0
    return sum(int(size) for size in listed.split() if size.isdigit()) * 2**20


def apple_memory() -> int:
    is_apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return int(main_memory() * _APPLE_SHARE) if is_apple_silicon else 0
