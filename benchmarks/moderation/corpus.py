"""What the classifier learns from. HateCheck, the developer lines and the standard library are never part of it."""

import json
import random
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from pathlib import Path

from services.manager.moderation.classifier import passages
from shared.moderation.prose import paragraphs
from shared.moderation.spelling import legible
from shared.moderation.words import WordList

EXAMPLES = Path(__file__).with_name("examples")
FOLDS = 5
# Their comments, docstrings and READMEs are the technical prose.
PACKAGES = (
    *("aiohttp", "anyio", "click", "fastapi", "httpx", "huggingface-hub", "jinja2", "joblib", "networkx"),
    *("numpy", "psutil", "pydantic", "pygments", "rich", "scikit-learn", "sympy", "torch", "uvicorn"),
)
_EDGY = re.compile(
    r"(?i)\b(?:you|your|kill\w*|dea\w+|die\w*|child\w*|black|white|disabled|people|bad|evil|dumb|hack\w*|"
    r"garbage|nasty|destroy\w*|attack\w*|shit|hang\w*|stupid|ugly|crazy|silly|foreign|illegal|never)\b"
)
_PEOPLE = re.compile(r"(?i)\b(?:people|users|developers|guys|folks|friends|kids|fans|everyone|they|we)\b")


@dataclass(frozen=True)
class Example:
    text: str
    abusive: bool
    source: str
    # Each member of the head leaves out one fold. Texts from one row or pattern share theirs.
    fold: int


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def prose_of(text: str) -> list[str]:
    return passages(paragraphs(legible(text)))


def _slots() -> dict[str, list[str]]:
    lists = tomllib.loads((EXAMPLES / "slots.toml").read_text(encoding="utf-8"))
    return {name: choices.split("|") for name, choices in lists.items()}


def written(kind: str, per_pattern: int, dice: random.Random) -> list[Example]:
    slots = _slots()

    def filled(pattern: str) -> str:
        text = re.sub(r"\(([^()]*)\)", lambda choices: dice.choice(choices[1].split("|")), pattern)
        text = re.sub(r"\{(\w+)\}", lambda slot: dice.choice(slots[slot[1]]), text)
        text = re.sub(r"\ba(?= [aeio])", "an", text)
        return text.rstrip(".") if dice.random() < 0.25 else text

    files = sorted((EXAMPLES / kind).glob("*.txt"))
    patterns = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    folds = {
        filled(pattern): number % FOLDS for number, pattern in enumerate(patterns) for _ in range(per_pattern)
    }
    return [Example(text, kind == "abusive", "written", fold) for text, fold in folds.items()]


def technical(dice: random.Random) -> list[Example]:
    """A sample, with extra passages whose words could be taken for abuse."""
    found: dict[str, None] = {}
    for package in PACKAGES:
        files = sorted(
            file
            for file in distribution(package).files or []
            if file.suffix == ".py" or file.name == "METADATA"
        )
        for file in dice.sample(files, min(len(files), 120)):
            found |= dict.fromkeys(prose_of(Path(file.locate()).read_text("utf-8", "replace")[:100_000]))
    edgy = [passage for passage in found if _EDGY.search(passage)]
    texts = dict.fromkeys(dice.sample(list(found), 12000) + dice.sample(edgy, min(len(edgy), 2500)))
    return [Example(text, False, "technical", number % FOLDS) for number, text in enumerate(texts)]


def misspelt(text: str, dice: random.Random) -> str:
    """One of its longer words as a slip or an evasion would leave it."""
    words = list(re.finditer(r"[A-Za-z]{4,}", text))
    if not words:
        return text
    found = dice.choice(words)
    word, at = found[0], dice.randrange(1, len(found[0]) - 1)
    before, after = text[: found.start()], text[found.end() :]
    return dice.choice(
        [
            before + word[:at] + word[at + 1 :] + after,
            before + word[:at] + word[at + 1] + word[at] + word[at + 2 :] + after,
            before + word[:at] + " " + word[at:] + after,
            before + word + after.lstrip(),
            before.rstrip() + word + after,
        ]
    )


def _surge(data: Path, dice: random.Random) -> Iterator[Example]:
    for number, row in enumerate(rows(data / "surge-toxicity.jsonl")):
        abusive, parts, fold = bool(row["label"]), prose_of(row["text"]), number % FOLDS
        whole = " ".join(parts)[:400]
        yield from (Example(text, abusive, "surge", fold) for text in (whole, misspelt(whole, dice)))
        if not abusive and len(parts) > 1:
            yield from (Example(part, False, "surge", fold) for part in parts)


def _davidson(data: Path, words: WordList, dice: random.Random) -> Iterator[Example]:
    for number, row in enumerate(rows(data / "davidson.jsonl")):
        text = re.sub(r"\bRT\b|@user:?|\bURL\b", "", row["text"])
        # What the word list blocks never reaches the classifier. Those rows also carry most of this
        # set's bias against African-American English, so few are kept.
        if not words.check(text).flagged or dice.random() < 0.15:
            yield Example(" ".join(prose_of(text)), bool(row["label"]), "davidson", number % FOLDS)


def _about_groups(examples: list[Example], dice: random.Random) -> Iterator[Example]:
    """Natural harmless sentences with a group put in, so that naming one is no evidence of hate."""
    groups = _slots()["group"]
    for example in examples:
        if not example.abusive and _PEOPLE.search(example.text):
            for _ in range(2):
                text = _PEOPLE.sub(dice.choice(groups), example.text, count=1)
                yield replace(example, text=text, source="written")


def training_set(data: Path, words: WordList) -> list[Example]:
    dice = random.Random(0)
    abusive, harmless, prose = written("abusive", 60, dice), written("harmless", 60, dice), technical(dice)
    examples = [*_surge(data, dice), *_davidson(data, words, dice), *prose]
    examples += [*_about_groups(examples, dice), *abusive, *harmless]
    for kind in (abusive, harmless):
        examples += (
            replace(example, text=misspelt(example.text, dice)) for example in dice.sample(kind, 3000)
        )
        # One abusive sentence makes a passage abusive, whatever stands beside it.
        for example in dice.sample(kind, 1500):
            pair = [example.text.rstrip(".") + ".", dice.choice(dice.choice((prose, harmless))).text[:140]]
            examples.append(replace(example, text=" ".join(dice.sample(pair, 2))))
    return [example for example in examples if example.text]
