"""A file as the lines that a model sees, and back, so that bytes which were not edited stay as they are."""

import codecs
import difflib
import re
from collections.abc import Iterator, Sequence

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


def _encoding(data: bytes) -> str:
    # Latin-1 gives every byte back as it came, whichever legacy encoding the file is really in.
    return "utf-8" if data.decode(errors="replace").encode() == data else "latin-1"


def as_text(data: bytes) -> str | None:
    """With plain line ends and no byte order mark. None for a binary file."""
    if b"\0" in data:
        return None
    return data.removeprefix(codecs.BOM_UTF8).decode(_encoding(data)).replace("\r\n", "\n")


def rewritten(data: bytes, text: str) -> bytes:
    """`text` in place of the file. New lines take the file's line end and encoding."""
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    encoding, old = _encoding(data), _LINE.findall(data.removeprefix(mark))
    usual = b"\r\n" if data.count(b"\r\n") * 2 > data.count(b"\n") else b"\n"
    bodies = [line.removesuffix(b"\r\n").removesuffix(b"\n") for line in old]
    ends = [line[len(body) :] or usual for line, body in zip(old, bodies, strict=True)]
    new = [line.encode(encoding) for line in text.removesuffix("\n").split("\n")] if text else []
    lines = [(body, end) for body, end in zip(bodies, ends, strict=True)]
    for start, stop, replacement in reversed(list(hunks(bodies, new))):
        lines[start:stop] = [(body, usual) for body in replacement]
    if lines and old and not data.endswith(b"\n"):
        lines[-1] = (lines[-1][0], b"")
    return mark + b"".join(body + end for body, end in lines)


def hunks[Line: (str, bytes)](
    old: Sequence[Line], new: Sequence[Line]
) -> Iterator[tuple[int, int, Sequence[Line]]]:
    """Each range of `old` that differs, with what stands there in `new`."""
    # difflib is quadratic at worst, and most edits touch one part of a long file.
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[-1 - n] != new[-1 - n]), shorter - head)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    for kind, start, stop, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield head + start, head + stop, new[first:last]
