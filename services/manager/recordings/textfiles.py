"""Adding entries to a recording or the flagged log, and taking entries out of one."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

_START = re.compile(rb'^(?:\[[^]\n]+\] #|\{"event": )(\d+)[ ,]', re.M)
_THREAD = re.compile(rb" \[thread (\S+)\]\s*$", re.M)
_LONGEST_ENTRY = 2_000_000


def append(path: Path, text: bytes) -> None:
    # Opened each time, so that a file which was moved or deleted is simply begun again.
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True)
    with open(path, "ab", opener=_private) as file:
        file.write(text)


def missing_from(path: Path, entries: Mapping[int, bytes]) -> bytes:
    """What the file lacks of these entries, which are given by event id. It may end in the middle of one."""
    tail = _tail(path)
    last = _last_id(tail)
    if not (text := b"".join(entry for event_id, entry in entries.items() if event_id >= last)):
        return b""
    # Only at the start of a line, since an entry's text may quote its own first line.
    start = (b"\n" + tail).rfind(b"\n" + text[: text.index(b"\n")])
    if start < 0:
        start = tail.rfind(b"\n") + 1  # At most the beginning of the first line is there.
    there = tail[start : start + len(text)]
    return text[len(there) :] if text.startswith(there) else b"\n" + text


def last_event_in(path: Path) -> int:
    return _last_id(_tail(path))


def erase(path: Path, threads: Mapping[str, int]) -> None:
    """Take out each thread's entries up to the event given for it, all at once. A file left empty goes too."""
    if not (path.is_file() and _may_hold(path, threads)):
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    with path.open("rb") as file:
        if (size := sum(map(len, _kept(file, threads)))) == file.tell():
            return
        file.seek(0)
        try:
            if size:
                with open(draft, "wb", opener=_private) as shorter:
                    shorter.writelines(_kept(file, threads))
                flush([draft])
                draft.replace(path)
            else:
                path.unlink()
        finally:
            draft.unlink(missing_ok=True)
    flush([path.parent])


def flush(paths: Iterable[Path]) -> None:
    """Wait until these files and folders would survive a power cut."""
    for path in paths:
        if path.is_file() or path.is_dir():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _may_hold(path: Path, threads: Mapping[str, int]) -> bool:
    """Passes over a recording far more quickly than reading it line by line."""
    with path.open("rb") as file:
        while lines := file.read(2**20) + file.readline():
            named = (name.decode(errors="replace") for name in set(_THREAD.findall(lines)))
            if b'{"event": ' in lines or not lines.endswith(b"\n") or not threads.keys().isdisjoint(named):
                return True
    return False


def _kept(lines: Iterable[bytes], threads: Mapping[str, int]) -> Iterator[bytes]:
    is_erased = False
    for line in lines:
        if start := _START.match(line):
            # A first line that a full disk cut short does not name its thread. It is written again if it stays.
            is_erased = not line.endswith(b"\n") or int(start[1]) <= threads.get(_thread_of(line), 0)
        elif line.strip() and not line.startswith(b"  |"):
            is_erased = False  # Somebody's own note.
        if not is_erased:
            yield line


def _thread_of(line: bytes) -> str:
    try:
        if line.startswith(b"{"):
            return str(json.loads(line).get("threadId", ""))
        return found[1].decode() if (found := _THREAD.search(line)) else ""
    except ValueError:
        return ""


def _last_id(tail: bytes) -> int:
    return int([0, *_START.findall(tail)][-1])


def _tail(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _LONGEST_ENTRY))
        return file.read()


def _private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)
