"""SEARCH/REPLACE blocks."""

import re

from services.manager.builds.edits.form import Refused, Target
from services.manager.builds.edits.lines import joined, replaced, split

SEARCH = re.compile(r"[ \t]*+<{5,9} *+SEARCH\s*+")
REPLACE = re.compile(r"[ \t]*+>{5,9} *+REPLACE\s*+")
_DIVIDER = re.compile(r"[ \t]*+={5,9}\s*+")
_MOST_DIVIDERS = 20


def depth_change(line: str) -> int:
    return bool(SEARCH.fullmatch(line)) - bool(REPLACE.fullmatch(line))


def edit(target: Target, code: str) -> str | None:
    """`code` is one block, from marker to marker."""
    lines = split(code)
    if not lines or not SEARCH.fullmatch(lines[0]):
        return None
    dividers = [n for n, line in enumerate(lines) if _DIVIDER.fullmatch(line)][:_MOST_DIVIDERS]
    if not dividers or not REPLACE.fullmatch(lines[-1]):
        raise Refused(f"An edit to {target.path} lacks its ======= or >>>>>>> REPLACE line. Write it again.")
    # The file may hold such lines too. The real one ends the longest text that the file has.
    bare = [line.strip() for line in lines]
    text = joined(line.strip() for line in split(target.text))
    divider = max((n for n in dividers if joined(bare[1:n]) in text), default=dividers[0])
    return replaced(target, lines[1:divider], lines[divider + 1 : -1]).text
