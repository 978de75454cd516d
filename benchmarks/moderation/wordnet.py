"""WordNet's definitions and examples: plain sentences on every subject, the grim ones too."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Its number for the nouns that name a kind of person, many of which are insults.
_PERSON = "18"


@dataclass(frozen=True)
class Sense:
    word: str
    definition: str
    examples: list[str]


def senses(folder: Path, part: str) -> Iterator[Sense]:
    """Every noun or verb, but for kinds of person and those with a usage label, such as slang or slur."""
    for line in (folder / f"data.{part}").read_text(encoding="utf-8").splitlines():
        head, _, gloss = line.partition(" | ")
        fields = head.split()
        if gloss and not line.startswith(" ") and ";u" not in fields and fields[1] != _PERSON:
            definition = " ".join(re.sub(r"\([^)]*\)", "", gloss).partition(";")[0].split())
            yield Sense(fields[4].replace("_", " "), definition, re.findall(r'"([^"]+)"', gloss))
