"""better-profanity's word file, sorted by how plainly each word is rude."""

import re
import tomllib
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from shared.moderation.spelling import unleet
from shared.moderation.verdict import Category

_PLAIN: tuple[Category, ...] = ("profanity", "sexual", "hate")


@dataclass(frozen=True)
class Sense:
    """What some plain words mean in a text that holds a word of the topic."""

    words: frozenset[str]
    meaning: str
    topic: frozenset[str]


@dataclass(frozen=True)
class Lexicon:
    # Words, and phrases with single spaces.
    plain: dict[str, Category]
    insults: frozenset[str]
    ambiguous: frozenset[str]
    people: frozenset[str]
    groups: frozenset[str]
    senses: list[Sense]


def load_lexicon() -> Lexicon:
    ours = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
    insults, ambiguous = frozenset(ours["insults"].split()), frozenset(ours["ambiguous"].split())
    set_aside = {*insults, *ambiguous, *ours["harmless"].split(), *ours["harmless_phrases"]}
    plain: dict[str, Category] = {}
    for line in _word_file().read_text(encoding="utf-8").lower().splitlines():
        entry = " ".join(re.findall("[a-z]+", unleet(line)))
        # The file also spells out disguises, such as "w-o-r-d". Those are undone for every word instead.
        if set_aside.isdisjoint((line, entry)) and len(entry) > 3 and not re.fullmatch(r"(. )+.", entry):
            plain[entry] = "profanity"
    for category in _PLAIN:
        plain |= dict.fromkeys(ours[category].split(), category)
    plain |= dict.fromkeys(ours["profanity_phrases"], "profanity")
    senses = [
        Sense(frozenset(sense["words"].split()), sense["meaning"], _with_plurals(sense["topic"]))
        for sense in ours["senses"]
    ]
    groups = _with_plurals(ours["groups"])
    return Lexicon(plain, insults, ambiguous, _with_plurals(ours["people"]) | groups, groups, senses)


def _with_plurals(words: str) -> frozenset[str]:
    return frozenset(word + ending for word in words.split() for ending in ("", "s"))


def _word_file() -> Path:
    # Importing the package would build its matcher, which takes longer than all the rest of this module.
    package = find_spec("better_profanity")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("better_profanity")
    return Path(package.origin).with_name("profanity_wordlist.txt")
