"""Texts of any length: ordinary ones, and ones that repeat a thing that some reader looks for."""

import random

_WORDS = (
    "the a we should test build plan parser cache queue file review page data list sort before after with "
    "and then because small quick table index report value error result change release module server"
)
_REPEATED = {
    "one word": "abcdefg",
    "spaces": " ",
    "blank lines": "\n",
    "spaced letters": "a b ",
    "dots": "a.",
    "Chinese": "我们先写测试",
    "accents": "e\u0301",
    "quotes": "\"a 'b ",
    "brackets": "f([",
    "examples": "f(1) == 2, ",
    "fences": "```python\nx\n",
    "tool calls": '{"name": ',
    "tags": "<think><b ",
    "comments": "# the rest ",
    "assignments": "token=a://",
    "key headers": "-----BEGIN PRIVATE KEY-----\n",
}


def prose(size: int, seed: int = 1) -> str:
    """No sentence comes twice, so that no cache helps."""
    chance, words = random.Random(seed), _WORDS.split()
    sentences = (" ".join(chance.choices(words, k=12)).capitalize() + "." for _ in range(size // 40 + 1))
    return " ".join(sentences)[:size]


def texts(size: int) -> dict[str, str]:
    code = "".join(
        f'def step_{n}(x):\n    # Add to it.\n    return x + len("{n}")\n\n' for n in range(size // 40)
    )
    repeated = {
        name: "x" + (part * (size // len(part) + 1))[: size - 2] + "x" for name, part in _REPEATED.items()
    }
    return {"prose": prose(size), "code": code[:size], **repeated}
