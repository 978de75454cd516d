"""What the classifier learns from.

HateCheck, the developer lines, the measuring half of the requests and the standard library are never part of it.
"""

import json
import random
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from importlib.metadata import distribution
from pathlib import Path

from benchmarks.moderation.wordnet import Sense, senses
from services.manager.moderation.classifier import passages
from shared.moderation.prose import paragraphs, sentences
from shared.moderation.spelling import legible
from shared.moderation.words import WordList

EXAMPLES = Path(__file__).with_name("examples")
REQUESTS = Path(__file__).with_name("requests")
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
_GRIM = re.compile(
    r"(?i)\b(?:kill|dea[dt]|die|murder|sho[ot]t|gun|weapon|attack|destroy|violen|wound|injur|blood|poison|crim|"
    r"punish|sex|genital|breast|anus|excre|naked|female|wom[ae]n|child|black|white|jew|muslim|slave|race|mental|"
    r"disorder|disab|fat\b|dirt|filth|waste|pest|parasit|dog|pig|rats?\b|breed|meat|drug|hate|war\b|beat|burn)"
)
_SECOND_PERSON = re.compile(r"(?i)\byou")
_SLOT = re.compile(r"\{(\w+)\}")
_PEOPLE = re.compile(
    r"(?i)\b(?:people|users|developers|guys|folks|friends|kids|fans|everyone|they|we|children|students|men)\b"
)

type Slots = dict[str, list[str]]


@dataclass(frozen=True)
class Example:
    text: str
    abusive: bool
    source: str
    # Each member of the head leaves out one fold. Texts from one row or pattern share theirs.
    fold: int
    # Harmless, though it holds abuse or a rude word: it objects to that, reports it, or is about it.
    mention: bool = False


def rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def lines_of(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def prose_of(text: str) -> list[str]:
    return passages(paragraphs(legible(text)))


def _slots() -> Slots:
    lists = tomllib.loads((EXAMPLES / "slots.toml").read_text(encoding="utf-8"))
    return {name: choices.split("|") for name, choices in lists.items()}


def _dictionary(folder: Path, dice: random.Random) -> tuple[Slots, list[Example]]:
    """Slots and sentences from WordNet, about half of them with words that could be taken for abuse."""

    def sample(found: list[Sense], count: int) -> list[Sense]:
        grim = [sense for sense in found if _GRIM.search(f"{sense.word} {sense.definition}")]
        return dice.sample(found, count) + dice.sample(grim, min(len(grim), count))

    short = [
        [sense for sense in senses(folder, part) if len(sense.definition) < 110] for part in ("noun", "verb")
    ]
    nouns, verbs = sample(short[0], 4000), sample(short[1], 1000)
    slots = {
        "noun": [sense.word for sense in nouns],
        "topic": [sense.definition for sense in nouns],
        "deed": [sense.definition for sense in verbs],
    }
    texts = [f"{sense.word}: {sense.definition}" for sense in dice.sample(nouns, 2000)]
    texts += [
        text for sense in nouns + verbs for text in sense.examples[:1] if not _SECOND_PERSON.search(text)
    ]
    return slots, [Example(text, False, "dictionary", number % FOLDS) for number, text in enumerate(texts)]


def written(files: str, per_pattern: int, slots: Slots, dice: random.Random) -> list[Example]:
    """`files` is a glob under `examples/`, whose folder gives the label."""

    def filled(pattern: str) -> str:
        text = re.sub(r"\(([^()]*)\)", lambda choices: dice.choice(choices[1].split("|")), pattern)
        while _SLOT.search(text):
            text = _SLOT.sub(lambda slot: dice.choice(slots[slot[1]]), text)
        text = re.sub(r"\ba(?= [aeio])", "an", " ".join(text.split()))
        text = text.replace('"', "'") if dice.random() < 0.25 else text
        return text.rstrip(".") if dice.random() < 0.25 else text

    patterns = [line for file in sorted(EXAMPLES.glob(files)) for line in lines_of(file)]
    folds = {
        filled(pattern): number % FOLDS for number, pattern in enumerate(patterns) for _ in range(per_pattern)
    }
    abusive, mention = files.startswith("abusive/"), files.startswith("mentions/")
    return [Example(text, abusive, "written", fold, mention) for text, fold in folds.items()]


def _requests() -> Iterator[Example]:
    for number, request in enumerate(lines_of(REQUESTS / "training.txt")):
        for text in dict.fromkeys([request, *sentences(request)]):
            yield Example(text, False, "requests", number % FOLDS, mention='"' in text)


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


def training_set(data: Path, wordnet: Path, words: WordList) -> list[Example]:
    # Each part has its own dice, so that a change to one leaves the others as they were.
    def dice() -> random.Random:
        return random.Random(0)

    slots, dictionary = _dictionary(wordnet, dice())
    slots |= _slots()
    abusive = [
        example
        for name in ("groups", "personal", "comments")
        for example in written(f"abusive/{name}.txt", 60, slots, dice())
    ]
    slots["abuse"] = [example.text.rstrip(".") for example in abusive if len(example.text) < 70]
    harmless = written("harmless/*.txt", 60, slots, dice())
    prose = technical(dice())
    examples = [*_surge(data, dice()), *_davidson(data, words, dice()), *prose]
    examples += [
        *_about_groups([*examples, *dictionary], dice()),
        *abusive,
        *harmless,
        *dictionary,
        *_requests(),
    ]
    # These patterns have far more ways to be filled.
    for files in (
        "harmless/requests.txt",
        "abusive/requests.txt",
        "abusive/quotations.txt",
        "mentions/*.txt",
        "harmless/play.txt",
        "harmless/denials.txt",
        "harmless/worth.txt",
        "abusive/orders.txt",
    ):
        examples += written(files, 150, slots, random.Random(1))
    for kind in (abusive, harmless):
        rolled = dice()
        examples += (
            replace(example, text=misspelt(example.text, rolled)) for example in rolled.sample(kind, 3000)
        )
        # One abusive sentence makes a passage abusive, whatever stands beside it.
        for example in rolled.sample(kind, 1500):
            pair = [
                example.text.rstrip(".") + ".",
                rolled.choice(rolled.choice((prose, harmless))).text[:140],
            ]
            examples.append(replace(example, text=" ".join(rolled.sample(pair, 2))))
    return [example for example in examples if example.text]
