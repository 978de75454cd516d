"""Splitting a reply into its blocks, and mending one that was cut off between two tests or rules."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from services.manager.builds.edits import diff
from services.manager.builds.edits.search_replace import SEARCH, depth_change
from shared.models.chat import Completion

CALL_START = re.compile(r"""\{\s*+["'](?:name|arguments|parameters)["']\s*+:|<function=""")
_FENCE = re.compile(r"( *+)(`{3,}+|~{3,}+) *+([^`]*+)")
_TEST_START = re.compile(r"(?m)^(?:[ \t]*+(?:(?:async )?def test|@Test\b|test:)|(?:test|it)\(|func Test)")
_MARKDOWN = re.compile(r"(?i)\b(?:md|markdown|readme)\b")


@dataclass(frozen=True)
class Block:
    # What follows the opening fence.
    info: str
    # The last line of prose above it.
    heading: str
    lines: list[str]
    # False if the reply ends inside it.
    closed: bool
    # The lines of the reply that it takes up, with its fences.
    span: range
    # The reply ends inside a block within it.
    nested: bool = False

    @property
    def tag(self) -> str:
        return re.split(r"[\s:]", self.info.lower())[0]


def blocks(text: str, expected: str | None = None) -> Iterator[Block]:
    """Fenced blocks, and SEARCH/REPLACE blocks and diffs that have no fence."""
    lines, n, heading = text.replace("\r\n", "\n").removesuffix("\n").split("\n"), 0, ""
    while n < len(lines):
        if fence := _FENCE.fullmatch(lines[n].rstrip()):
            holds_fences = bool(_MARKDOWN.search(fence[3] or f"{heading} {expected}"))
            end, depth = _closing(lines, n, fence, holds_fences)
            inner = [line.removeprefix(fence[1]) for line in lines[n + 1 : end]]
            block = Block(fence[3], heading, inner, end < len(lines), range(n, end + 1), depth > 0)
        elif SEARCH.fullmatch(lines[n]):
            end = pair_end(lines, n)
            block = Block("", heading, lines[n : end + 1], end < len(lines), range(n, end + 1))
        elif diff.starts_at(lines, n):
            end = _diff_end(lines, n)
            block = Block("diff", heading, lines[n:end], any(lines[end : end + 3]), range(n, end))
        else:
            heading, n = lines[n].strip()[-300:] or heading, n + 1
            continue
        yield block
        heading, n = "", block.span.stop


def pair_end(lines: list[str], start: int) -> int:
    """The REPLACE line that belongs to this SEARCH line."""
    depth = 0
    for n in range(start, len(lines)):
        if not (depth := depth + depth_change(lines[n])):
            return n
    return len(lines)


def _diff_end(lines: list[str], start: int) -> int:
    for n in range(start + 1, len(lines)):
        following = "".join(lines[n + 1 : n + 2])
        if lines[n][:1] in " +-@\\" or diff.PREAMBLE.match(lines[n]):
            continue
        # A line that only lost its leading space must not end the diff, or half of it would be applied.
        if not lines[n - 1] or not following.startswith((" ", "+", "-")) or diff.starts_at(lines, n + 1):
            return n
    return len(lines)


def _closing(lines: list[str], start: int, opening: re.Match[str], holds_fences: bool) -> tuple[int, int]:
    depth = pairs = 0
    is_diff = opening[3].startswith(("diff", "patch")) or (
        start + 1 < len(lines) and diff.starts_at(lines, start + 1)
    )
    deepest = len(opening[1]) + (0 if is_diff else 3)
    for n in range(start + 1, len(lines)):
        pairs = max(0, pairs + depth_change(lines[n]))
        fence = _FENCE.fullmatch(lines[n].rstrip())
        if pairs or not fence or opening[2] not in fence[2] or len(fence[1]) > deepest:
            continue
        if fence[3] or (holds_fences and not depth and _opens(lines, n)):
            depth += 1
        elif not depth:
            return n, 0
        else:
            depth -= 1
    return len(lines), depth + pairs


def _opens(lines: list[str], n: int) -> bool:
    """Whether a bare fence in a document starts a block of its own, rather than ending the document."""
    later = next((m for m in range(n + 1, len(lines)) if _FENCE.fullmatch(lines[m].rstrip())), None)
    if later is None:
        return n + 1 < len(lines) and lines[n - 1].endswith(":")
    last = lines[later - 1].strip()
    is_heading = not last or bool(re.fullmatch(r".*:\**|[#* `]*+[\w./-]+\.\w+[*`]*", last))
    return bool(lines[n + 1].strip()) and not lines[later].strip("`~ ") and not is_heading


def continues(text: str) -> bool:
    """Whether a reply goes on from the start that it was given. Some chat templates begin a new turn."""
    fence = next(filter(None, map(_FENCE.fullmatch, text.split("\n"))), None)
    return text[:1].isspace() and not (fence and fence[3]) and not CALL_START.match(text.lstrip())


def whole_tests(completion: Completion, path: str) -> Completion:
    """A model that writes tests until it is cut off has still written the ones before the last."""
    starts = list(_TEST_START.finditer(completion.text))
    if len(starts) < 2:
        return completion
    # Decorators stand between the blank line and the test.
    blank = completion.text.rfind("\n\n", starts[-2].end(), starts[-1].start())
    closing = "\n}" if starts[-1][0].endswith("@Test") else ""
    return _ended_at(completion, blank if blank > 0 else starts[-1].start(), closing, path)


def whole_rules(completion: Completion) -> Completion:
    """The same for a style sheet, up to the last rule that is closed."""
    end = completion.text.rfind("\n}")
    return _ended_at(completion, end, "\n}") if end > 0 else completion


def _ended_at(completion: Completion, end: int, closing: str, path: str | None = None) -> Completion:
    if not completion.cut_off or all(block.closed for block in blocks(completion.text, path)):
        return completion
    text = f"{completion.text[:end].rstrip()}{closing}\n```"
    return completion.model_copy(update={"text": text, "cut_off": False})
