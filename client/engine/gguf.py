"""What a GGUF file says about its model. The gguf package takes seconds, since it decodes the vocabulary."""

import mmap
import struct
from pathlib import Path
from typing import Any

from shared.errors import InvalidInput

# By the number of each type.
_FORMATS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9


class _Reader:
    def __init__(self, content: mmap.mmap) -> None:
        self._content = content
        self._at = 0

    def numbers(self, form: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{form}", self._content, self._at)
        self._at += struct.calcsize(f"<{form}")
        return values

    def value(self, kind: int) -> Any:
        if kind == _STRING:
            [size] = self.numbers("Q")
            return self.numbers(f"{size}s")[0].decode(errors="replace")
        if kind != _ARRAY:
            return self.numbers(_FORMATS[kind])[0]
        kind, count = self.numbers("IQ")
        if kind != _STRING:
            self._at += count * struct.calcsize(f"<{_FORMATS[kind]}")
            return None
        for _ in range(count):
            self._at += 8 + struct.unpack_from("<Q", self._content, self._at)[0]
        return None


def metadata(path: Path) -> dict[str, Any]:
    """Lists are given as None, as Ollama gives them."""
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            reader = _Reader(content)
            mark, _version, _tensors, count = reader.numbers("4sIQQ")
            if mark != b"GGUF":
                raise ValueError
            return {reader.value(_STRING): reader.value(*reader.numbers("I")) for _ in range(count)}
    except (ValueError, KeyError, OverflowError, struct.error) as error:
        raise InvalidInput(f"{path.resolve()} is not a whole GGUF file. Download it again.") from error
