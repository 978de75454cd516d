"""Inputs beyond the request's own, made from its examples."""

import ast
import random
from typing import Any

from services.manager.builds.environment.results import Call
from services.manager.builds.evidence.examples import arguments
from services.manager.builds.repository.outline import python_module

FURTHER_CALLS = 24


def further_calls(examples: list[Call]) -> list[Call]:
    """Small changes only, since an input far from the examples may be one that the request rules out."""
    seeds = [
        (call.function, values)
        for call in examples
        if call.result and (values := arguments(call.code)) and not _has_keywords(call.code)
    ]
    chance = random.Random(0)
    known = {call.code for call in examples}
    found: dict[str, Call] = {}
    for _ in range(FURTHER_CALLS * 10 if seeds else 0):
        function, values = chance.choice(seeds)
        values = [_vary(value, chance) if chance.random() < 0.7 else value for value in values]
        code = f"{function}({', '.join(map(repr, values))})"
        if code not in known:
            found[code] = Call(code=code)
    return list(found.values())[:FURTHER_CALLS]


def _has_keywords(code: str) -> bool:
    return any(isinstance(node, ast.keyword) for node in ast.walk(python_module(code) or ast.Pass()))


def _vary(value: Any, chance: random.Random) -> Any:
    match value:
        case bool():
            return chance.random() < 0.5
        case int():
            near = chance.choice([abs(value) + chance.randint(-3, 3), chance.randint(1, abs(value) + 5)])
            return max(near, 1) * (-1 if value < 0 else 1)
        case float():
            return round(value * chance.choice([0.5, 1.5, 2, 3.25]), 3)
        case str() if " " in value.strip():
            return " ".join(_rearranged(value.split(" "), chance))
        case str():
            return "".join(_rearranged(list(value), chance))
        case list() | tuple():
            items = [_vary(item, chance) if chance.random() < 0.3 else item for item in value]
            return tuple(items) if isinstance(value, tuple) else _rearranged(items, chance)
        case dict():
            return {key: _vary(item, chance) for key, item in value.items()}
    return value


def _rearranged(items: list[Any], chance: random.Random) -> list[Any]:
    if not items:
        return items
    place = chance.randrange(len(items))
    shorter = items[:place] + items[place + 1 :] if len(items) > 2 else items
    longer = [*items[:place], chance.choice(items), *items[place:]]
    return chance.choice([chance.sample(items, len(items)), shorter, longer, items * 2])
