"""Reading which lines a run of tests has executed. The tested code wrote these files, so any may be broken."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from pydantic import BaseModel, Field, ValidationError

from services.manager.builds.environment.results import Trace
from services.manager.builds.repository.tree import Tree

type Lines = Iterator[tuple[str, int]]

_GO_BLOCK = re.compile(rb"(?m)^(.+):(\d{1,7})\.\d+,(\d{1,7})\.\d+ \d+ [1-9]\d*$")
# Node adds a comment to TypeScript from which it has stripped the types.
_ADDED = 400


class _Range(BaseModel):
    start: int = Field(alias="startOffset")
    end: int = Field(alias="endOffset")
    count: int


class _Function(BaseModel):
    ranges: list[_Range] = Field(min_length=1)


class _Script(BaseModel):
    url: str
    functions: list[_Function]


class _V8(BaseModel):
    result: list[_Script]


class _Details(BaseModel):
    id: str
    lines: list[tuple[str, int, float]]
    facts: list[tuple[str, int, str, str]]
    calls: list[tuple[str, int, str]]


def go(profiles: Sequence[bytes], tree: Tree, _: Path) -> Lines:
    """A profile names a file by its import path, which ends with its path in the repository."""
    for name, first, last in (block for profile in profiles for block in _GO_BLOCK.findall(profile)):
        parts = name.decode(errors="replace").split("/")
        if path := next((p for n in range(len(parts)) if (p := "/".join(parts[n:])) in tree), None):
            yield from ((path, line) for line in range(int(first), min(int(last), int(first) + 1000) + 1))


def v8(reports: Sequence[bytes], tree: Tree, project: Path) -> Lines:
    """Only of files that Node ran as they are: a transpiler's offsets are not the source's."""
    for report in reports:
        with suppress(ValidationError):
            for script in _V8.model_validate_json(report).result:
                path = unquote(script.url).removeprefix(f"file://{project}/")
                if script.functions and (source := tree.read(path)):
                    yield from ((path, line) for line in _executed(script, source.decode(errors="replace")))


def _executed(script: _Script, source: str) -> Iterator[int]:
    """The lines that start in a block which ran, of a function that was called. Offsets count UTF-16 units."""
    lines = source.split("\n")
    sizes = [len(line.encode("utf-16-le")) // 2 + 1 for line in lines]
    whole, *inner = (one for function in script.functions for one in function.ranges)
    if whole.start or not -2 <= whole.end - sum(sizes) <= _ADDED:
        return
    ran = bytearray(whole.end + 2)
    for one in sorted(inner, key=lambda one: one.start - one.end):
        ran[one.start : one.end] = bytes([one.count > 0]) * len(ran[one.start : one.end])
    offset = 0
    for number, (line, size) in enumerate(zip(lines, sizes, strict=True), 1):
        if line.strip() and ran[offset + len(line) - len(line.lstrip())]:
            yield number
        offset += size


def pytest_traces(lines: str, details: str) -> dict[str, Trace]:
    """A test that took its process down has its lines and no details."""
    traces: dict[str, Trace] = defaultdict(Trace)
    for test, path, line in re.findall(r"(?m)^(.*)\t(.*)\t(\d{1,9})$", lines):
        traces[test].lines[path, int(line)] = 1
    for row in details.split("\n"):
        with suppress(ValidationError):
            found = _Details.model_validate_json(row)
            trace = traces[found.id]
            trace.lines |= {(path, line): weight for path, line, weight in found.lines}
            trace.calls = {(path, line): text for path, line, text in found.calls}
            for path, line, name, state in found.facts:
                trace.facts.setdefault((path, line), []).append((name, state))
    return dict(traces)


READERS: dict[str, Callable[[Sequence[bytes], Tree, Path], Lines]] = {"go": go, "v8": v8}
