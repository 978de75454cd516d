"""Cutting a message into text, fenced files, SEARCH/REPLACE blocks and diffs."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Literal

# `hash` and `slash` are code, by how its comments begin. `unknown` is a block that names no language, and
# `old` is what an edit found in a file.
Kind = Literal["text", "unknown", "hash", "slash", "markup", "data", "old"]

_NAMES: dict[Kind, str] = {
    "hash": "py pyi python python3 pycon sh bash zsh shell rb ruby toml dockerfile",
    "slash": "js mjs cjs jsx javascript ts mts cts tsx typescript java kt kotlin go golang rs rust c h cpp cs "
    "csharp swift php css scss json jsonl jsonc sql",
    "markup": "html htm xml svg vue svelte",
    "data": "csv tsv yaml yml ini properties po dat lst",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_FENCE = re.compile(r"\s*+(?P<marks>`{3,}+|~{3,}+)\s*+(?P<info>[^`]*+)")
_FILE = re.compile(r"(?<![\w./-])[\w./-]{1,200}\.[a-z]{1,10}(?=[\s`*:\"')]*+$)")
_DIFF_FILE = re.compile(r"(?:\+\+\+ |\*\*\* (?:Add|Update) File: )(\S++)")
_HUNK = re.compile(r"@@(?: |$)|\*\*\* (?:Add|Update) File: ")
_SEARCH = re.compile(r"\s*+[<-]{5,9} ?SEARCH")
_DIVIDER = re.compile(r"\s*+={5,9}\s*+$")
_REPLACED = re.compile(r"\s*+[>+]{5,9} ?REPLACE")
_LIST_ITEM = re.compile(r"- \w")


@dataclass(frozen=True)
class Block:
    kind: Kind
    text: str


def kind_of_file(path: str) -> Kind:
    suffix = path.rpartition(".")[2].lower()
    return "data" if suffix == "txt" else _KINDS.get(suffix, "unknown")


def blocks(text: str, outer: Kind = "text") -> Iterator[Block]:
    """Every line is in some block, but for the marks that only say where one begins or ends."""
    lines, at, named = text.split("\n"), 0, ""
    kind, fence, is_diff = outer, "", False
    taken: list[str] = []
    while at < len(lines):
        line, at = lines[at], at + 1
        marks = _FENCE.fullmatch(line) if outer in ("text", "unknown") else None
        if marks and not marks["marks"].startswith(fence):
            marks = None
        is_hunk = _HUNK.match(line) or (is_diff and line.startswith(("+", "-", " ")))
        if found := _DIFF_FILE.match(line):
            named = found[1]
        elif found := _FILE.search(line) if not fence or _is_search(lines, at) else None:
            named = found[0]
        if not (marks or is_hunk or _SEARCH.match(line)) or line.startswith(("--- ", "+++ ")):
            taken.append(line)
            # A name is for the block that comes next.
            named = named if found or fence or not line.strip() else ""
            continue
        yield Block(kind, "\n".join(taken))
        taken = []
        edited = kind_of_file(named) if named else kind if kind != "text" else "unknown"
        if marks:
            info = marks["info"].strip()
            # One that names a language always opens, since a model may begin again inside an open fence.
            fence = marks["marks"] if info or not fence else ""
            kind = _kind_of_fence(info, named) if fence else outer
            is_diff = info in ("diff", "patch", "udiff")
            named = named if fence else ""
            taken = [info] if " " in info or (info.lower() not in _KINDS and not is_diff) else []
        elif is_hunk:
            at = yield from _hunk(lines, at - 1, edited, is_fenced=bool(fence))
        else:
            at = yield from _replacement(lines, at - 1, edited)
    yield Block(kind, "\n".join(taken))


def _is_search(lines: list[str], at: int) -> bool:
    return at < len(lines) and bool(_SEARCH.match(lines[at]))


def _kind_of_fence(info: str, named: str) -> Kind:
    if kind := _KINDS.get(re.split(r"\W", info.lower(), maxsplit=1)[0]):
        return kind
    file = _FILE.search(info)
    return kind_of_file(file[0] if file else named)


def _hunk(lines: list[str], at: int, kind: Kind, *, is_fenced: bool) -> Generator[Block, None, int]:
    """Returns where it ends."""
    heading = [lines[at]] if _HUNK.match(lines[at]) else []
    start = end = at + len(heading)
    while end < len(lines) and lines[end][:1] in "+- \\" and not lines[end].startswith("+++ "):
        if not is_fenced and _LIST_ITEM.match(lines[end]):
            break
        end += 1
    yield Block("old", "\n".join(heading + [line[1:] for line in lines[start:end] if line[:1] != "+"]))
    yield Block(kind, "\n".join(line[1:] for line in lines[start:end] if line[:1] != "-"))
    return end


def _replacement(lines: list[str], at: int, kind: Kind) -> Generator[Block, None, int]:
    """Returns where it ends. One without a divider found nothing, so all of it is new."""
    end = next((to for to in range(at, len(lines)) if _REPLACED.match(lines[to])), len(lines))
    divider = next((to for to in range(at, end) if _DIVIDER.match(lines[to])), at)
    yield Block("old", "\n".join(lines[at + 1 : divider]))
    yield Block(kind, "\n".join(lines[divider + 1 : end]))
    yield Block("text", "\n".join([lines[at], *lines[end : end + 1]]))
    return end + 1
