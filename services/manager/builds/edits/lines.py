"""Finding lines in a file, and putting others in their place."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from services.manager.builds.edits.form import Refused, Target
from services.manager.builds.repository.text import hunks

_MOST_MATCHES = 200


def split(text: str) -> list[str]:
    """Unlike `splitlines`, not at form feeds and the like."""
    return text.removesuffix("\n").split("\n") if text else []


def joined(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def trimmed(lines: list[str]) -> list[str]:
    filled = [n for n, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []


def indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def shifted(lines: list[str], old: str, new: str) -> list[str]:
    """Moved sideways, so that a line indented by `old` is indented by `new`."""
    if old == new:
        return lines
    if "\t" in new and "\t" not in old:
        lines = [indent(line).replace("    ", "\t") + line.lstrip(" \t") for line in lines]
        old = old.replace("    ", "\t")
    if old.startswith(new):
        return [line.removeprefix(old[len(new) :]) for line in lines]
    old, new = ("", new[len(old) :]) if new.startswith(old) else (old, new)
    return [new + line.removeprefix(old) if line.strip() else line for line in lines]


def replaced(target: Target, old: list[str], new: list[str]) -> Target:
    lines = split(target.text)
    if not trimmed(old):
        if target.text.strip():
            raise Refused(f"{target.path} exists already. Quote the lines next to the place to change.")
        return target.with_text(joined(new))
    starts = list(islice(_starts(lines, old), _MOST_MATCHES))
    if not starts:
        old, new = trimmed(old), new if trimmed(old) == old else trimmed(new)
        loose = _starts([line.strip() for line in lines], [line.strip() for line in old])
        starts = [n for n in islice(loose, _MOST_MATCHES) if _is_shift(old, lines[n : n + len(old)])]
    if not starts:
        raise Refused(
            f"These lines are not in {target.path}:\n{joined(old[:12])[:1000]}"
            f"Copy them exactly from the file. The nearest are:\n{_nearest(lines, old)}"
        )
    starts = [n for n in starts if target.shows(n + 1, n + len(old))] or starts
    if len(starts) > 1:
        places = ", ".join(str(n + 1) for n in starts[:8])
        raise Refused(
            f"The text is in {target.path} more than once, at lines {places}. Quote more around it."
        )
    real = lines[starts[0] : starts[0] + len(old)]
    shift = indent(trimmed(old)[0]), indent(trimmed(real)[0])
    # Only the lines that differ are written, so that the others keep their own white space.
    for start, stop, replacement in reversed(list(hunks(old, new))):
        real[start:stop] = shifted(list(replacement), *shift)
    lines[starts[0] : starts[0] + len(old)] = real
    return target.with_text(joined(lines))


def _starts(lines: list[str], wanted: list[str]) -> Iterator[int]:
    text, needle, line, last = f"\n{joined(lines)}", f"\n{joined(wanted)}", 0, 0
    place = text.find(needle)
    while place >= 0:
        line, last = line + text.count("\n", last, place), place
        yield line
        place = text.find(needle, place + 1)


def _is_shift(old: list[str], real: list[str]) -> bool:
    moved = shifted(old, indent(old[0]), indent(real[0]))
    return all(ours.rstrip() == theirs.rstrip() for ours, theirs in zip(moved, real, strict=True))


def _nearest(lines: list[str], old: list[str]) -> str:
    """Each line that is in the file votes for a start. Failing that, the likest line decides."""
    bare, offsets = [line.strip() for line in lines], {line.strip(): n for n, line in enumerate(old)}
    votes = Counter[int]()
    for n, line in enumerate(bare):
        if line in offsets:
            votes[n - offsets[line]] += len(line)
    if not votes.total():
        matcher = difflib.SequenceMatcher(None, "", old[0].strip()[:200])
        for n, line in enumerate(bare):
            matcher.set_seq1(line[:200])
            votes[n] = int(1000 * matcher.quick_ratio())
    start = max(0, max(votes, key=votes.__getitem__, default=0) - 1)
    return joined(line[:200] for line in lines[start : start + min(len(old), 20) + 2])
