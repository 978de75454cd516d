"""Made-up text for the benchmarks."""

import itertools
import random

WORDS = """the a to and of we should test is in for it that with build plan api user file error page function
review deploy cache database login search import export schema queue retry timeout token model release branch
migration index layout button form report invoice calendar trail recipe budget ticket sensor playlist""".split()  # noqa: SIM905
CODE = "\n\n```python\ndef {0}(items):\n    return [item for item in items if item.{1}]\n```"


class Prose:
    """Seeded sentences in which a few words are common and most are rare, as in real text."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self._words = [
            *WORDS,
            *(f"{one}_{two}{n}" for one in WORDS[14:] for two in WORDS[14:] for n in range(4)),
        ]
        self._weights = list(itertools.accumulate(1 / rank**1.3 for rank in range(2, len(self._words) + 2)))

    def sentences(self, most: int) -> str:
        lengths = (self.random.randint(6, 16) for _ in range(self.random.randint(1, most)))
        sentences = (self.random.choices(self._words, cum_weights=self._weights, k=n) for n in lengths)
        return " ".join(f"{' '.join(words).capitalize()}." for words in sentences)

    def reply(self) -> str:
        code = CODE.format(*self.random.sample(WORDS[14:], 2)) if self.random.random() < 0.15 else ""
        return self.sentences(7) + code
