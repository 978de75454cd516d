"""The lines that the owner changed last, where a new fault most often lies."""

import re
from collections import defaultdict

from services.manager.builds.repository.tree import Tree
from shared.errors import Failed

# For lines that are not committed, and for those of each of the last commits.
WEIGHTS = (0.6, 0.3, 0.15, 0.1)
# A change of more hunks than this, such as an import or a reformatting, points at nothing.
MOST_HUNKS = 30
_HUNK = re.compile(r"(?m)^\+\+\+ (.*?)\t?$|^@@ -\S+ \+(\d+)(?:,(\d+))? @@")


async def recently_changed(tree: Tree, head: str) -> dict[str, dict[int, float]]:
    """By file and line of the version that the build started from. `head` is the owner's last commit."""
    found: dict[str, dict[int, float]] = defaultdict(dict)
    for back, weight in enumerate(WEIGHTS if head else ()):
        try:
            patch = await tree.history.patch(f"{head}~{back}", tree.base, "--unified=0", "--no-prefix")
        except Failed:  # The history is no longer than that.
            break
        rows, path = _HUNK.findall(patch.decode(errors="replace")), ""
        if sum(not name for name, _, _ in rows) > MOST_HUNKS:
            break
        for name, start, length in rows:
            path = name or path
            for number in range(int(start), int(start) + min(100, max(1, int(length or 1)))) if start else ():
                found[path].setdefault(number, weight)
    return found
