"""Regular expressions that work on every supported Python."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_no_group_is_repeated_possessively():
    """Python 3.11.2, which Debian 12 has, matches `(?:ab)*+` wrongly. Write `(?>(?:ab)*)`."""
    possessive = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\}+)\+")
    sources = [path for folder in ("client", "services", "shared") for path in (ROOT / folder).rglob("*.py")]
    assert sources
    assert [path.name for path in sources if possessive.search(path.read_text())] == []
