"""Telling a patch that only recognises the values of the test which it is to pass."""

import re
from collections.abc import Sequence

from services.manager.builds.environment.results import Case
from services.manager.builds.evidence.suite import source_of
from services.manager.builds.repository.mutations.splice import Splice
from services.manager.builds.repository.text import hunks
from services.manager.builds.repository.tree import Tree
from services.manager.builds.repository.words import LITERAL, literals

_COMPARED = re.compile(
    rf"(?:[=!]==?|\bcase|\bin|\.equals\() *[\[({{]?({LITERAL})|({LITERAL})(?: *[=!]==?|\.equals\()"
)
_ANSWERED = re.compile(rf"(?:\breturn|=>|\?) *[\[({{]*({LITERAL})(?:[\])}};,:]| if | *$)")
# Any code may compare with these, or return them.
_ORDINARY = {"", "0", "1", "2", "0.0", "1.0", " "}
NEARBY = 20


def special_cased(tree: Tree, tests: Sequence[Case]) -> str | None:
    """A value of these tests that the version's changes single out."""
    test = "\n".join(source_of(case, tree) for case in tests)
    for path in (path for path in tree.changes if path in tree.original):
        old, new = ((one.text(path) or "").split("\n") for one in (tree.original, tree))
        for start, stop, lines in hunks(old, new):
            if value := special_case(old, Splice(path, start + 1, stop + 1, tuple(lines)), test):
                return value
    return None


def special_case(file: Sequence[str], splice: Splice, test: str) -> str | None:
    removed, added = file[splice.start - 1 : splice.stop - 1], splice.lines
    if not (own := set(literals("\n".join(added))).intersection(literals(test)) - _ORDINARY):
        return None
    own -= set(literals("\n".join(file[max(0, splice.start - NEARBY) : splice.stop + NEARBY])))

    def taken(pattern: re.Pattern[str], lines: Sequence[str]) -> list[str]:
        return [
            value for line in lines for found in pattern.finditer(line[:500]) for value in literals(found[0])
        ]

    compared, answered = (
        [one for one in taken(pattern, added) if one in own] for pattern in (_COMPARED, _ANSWERED)
    )
    # A new branch for a word may well be the fix, and so may a constant that takes another's place.
    is_branch = any(one not in ("", "0") for one in taken(_COMPARED, added))
    is_invented = bool(answered) and (is_branch or (bool(removed) and not taken(_ANSWERED, removed)))
    numbers = [value for value in compared if re.fullmatch(r"-?[\d.]+", value)]
    return next(iter([*numbers, *answered * is_invented]), None)
