"""A file's change in pieces that a model can read, each with the functions that it stands in."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from services.manager.builds.briefing import fenced
from services.manager.builds.repository.outline import Definition, definitions
from services.manager.builds.repository.text import hunks
from shared.models.chat import estimate_tokens

CONTEXT_LINES = 4
# A function of up to this many lines is shown whole, since its docstring says what it must do.
SHORT_FUNCTION = 50
LONGEST_LINE = 400


class Row(NamedTuple):
    # `+`, `-` or a space.
    mark: str
    # In the new file. A line that is gone has the number of the one that follows.
    line: int
    text: str


_GAP = Row(" ", 0, "...")


@dataclass(frozen=True)
class Excerpt:
    """It is shown as it was and as it is. In a diff, a small model takes the removed lines for present."""

    path: str
    rows: list[Row]

    @property
    def before(self) -> str:
        """Only what lies near a change. Empty where there was nothing."""
        changed = [place for place, row in enumerate(self.rows) if row.mark != " "]
        near = {place + step for place in changed for step in range(-CONTEXT_LINES, CONTEXT_LINES + 1)}
        rows = (row if place in near else _GAP for place, row in enumerate(self.rows) if row.mark != "+")
        runs = groupby(rows, lambda row: row is _GAP)
        code = "\n".join(row.text for is_gap, run in runs for row in ([_GAP] if is_gap else run))
        return fenced(self.path, code, f"{self.path} before") if code else ""

    @property
    def after(self) -> str:
        lines = (f"{row.line or ''} {row.text}" for row in self.rows if row.mark != "-")
        return fenced(self.path, "\n".join(lines), f"{self.path} now, with line numbers")

    @property
    def lines(self) -> list[int]:
        """Those that were changed. Blank ones count only where there is nothing else."""
        changed = [row for row in self.rows if row.mark != " "]
        return [row.line for row in changed if row.text.strip()] or [row.line for row in changed]

    def nearest(self, line: int) -> int:
        return min(self.lines, key=lambda changed: abs(changed - line))


def excerpts_of(path: str, old: str, new: str, tokens: int) -> list[Excerpt]:
    rows = [row._replace(text=row.text[:LONGEST_LINE]) for row in _rows(_lines(old), _lines(new))]
    shown: set[int] = set()
    for line in {row.line for row in rows if row.mark != " "}:
        function = function_at(path, new, line)
        if function and function.end - function.start < SHORT_FUNCTION:
            shown.update(range(function.start, function.end + 1))
        else:
            shown.update(
                range(line - CONTEXT_LINES, line + CONTEXT_LINES + 1), [function.header] if function else []
            )
    runs = [list(run) for is_shown, run in groupby(rows, lambda row: row.line in shown) if is_shown]
    excerpts = (Excerpt(path, piece) for piece in _packed(runs, tokens))
    return [excerpt for excerpt in excerpts if excerpt.lines]


def function_at(path: str, text: str, line: int) -> Definition | None:
    """The innermost. A function's last lines, once they are gone, stand just after it."""
    functions = [one for one in definitions(path, text) if one.kind == "function"]
    around = [one for one in functions if one.start <= line <= one.end]
    around = around or [one for one in functions if one.end == line - 1]
    return min(around, key=lambda one: one.end - one.start, default=None)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _rows(old: list[str], new: list[str]) -> Iterator[Row]:
    passed, line = 0, 1
    for start, stop, added in [*hunks(old, new), (len(old), len(old), [])]:
        yield from (Row(" ", line + place, text) for place, text in enumerate(old[passed:start]))
        line += start - passed
        yield from (Row("-", min(line, max(len(new), 1)), text) for text in old[start:stop])
        yield from (Row("+", line + place, text) for place, text in enumerate(added))
        passed, line = stop, line + len(added)


def _packed(runs: list[list[Row]], tokens: int) -> Iterator[list[Row]]:
    """A run of lines is split only if it is too long by itself."""
    piece, size = list[Row](), 0
    for run in runs:
        sizes = [estimate_tokens(row.text) + 3 for row in run]
        if piece and size + sum(sizes) > tokens:
            yield piece
            piece, size = [], 0
        piece += [_GAP] * bool(piece)
        for row, more in zip(run, sizes, strict=True):
            if piece and size + more > tokens:
                yield piece
                piece, size = [], 0
            piece.append(row)
            size += more
    yield piece
