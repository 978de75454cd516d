"""An entry that a table lacks, made like its neighbours."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from services.manager.builds.repository.mutations.excerpt import Excerpt
from services.manager.builds.repository.mutations.splice import Splice

SHORTEST_TABLE = 4
_ENTRY = re.compile(r"""(?P<before>\s+["'])(?P<key>[\w.+-]+)(?P<after>["'](?::.*)?,)""")
_STRING_VALUE = re.compile(r"""(?<=["']: ["'])[^"']*(?=["'],$)""")


def keys(code: Excerpt) -> dict[int, re.Match[str]]:
    """By line, for a table with one entry on each."""
    found = {n: entry for n in range(code.first, code.last + 1) if (entry := _ENTRY.fullmatch(code.line(n)))}
    return found if len(found) >= SHORTEST_TABLE else {}


def added_entries(code: Excerpt, words: Sequence[str], strings: Sequence[str]) -> Iterator[Splice]:
    """One for each of `words` in turn. Where each key has a text of its own, that is one of `strings`."""
    if not (entries := keys(code)):
        return
    present = [entry["key"] for entry in entries.values()]
    (before, after), times = Counter((one["before"], one["after"]) for one in entries.values()).most_common(
        1
    )[0]
    spell = next((case for case in (str.upper, str.lower) if all(case(key) == key for key in present)), str)
    is_sorted = sum(map(str.__le__, present, present[1:], strict=False)) >= 0.8 * (len(present) - 1)
    for key in (key for key in dict.fromkeys(map(spell, words)) if key not in present):
        later = (n for n, entry in entries.items() if is_sorted and entry["key"] > key)
        line = next(later, max(entries) + 1)
        endings = [after]
        if times * 2 < len(entries) and (value := _STRING_VALUE.search(after)):
            endings = [
                after[: value.start()] + one + after[value.end() :] for one in strings if spell(one) != key
            ]
        yield from (code.inserting(line, [f"{before}{key}{ending}"], 0.7) for ending in endings[:3])
