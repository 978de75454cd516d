"""Inputs beyond the request's own, made from its examples or its type hints."""

import ast
import random
import re
from collections.abc import Iterator
from typing import Any

from services.manager.builds.checks.examples import Call, arguments, parse

FURTHER_CALLS = 24
# The lengths of lists, since a function may need a pair or a whole board.
SIZES = (2, 3, 4, 6, 9, 16, 64, 81)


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


def typed_calls(code: str) -> list[Call]:
    """Calls of the last function, if it takes only numbers. Text may have a form that no hint tells."""
    match parse(code):
        case ast.Module(body=[*_, ast.FunctionDef(name, ast.arguments([], hinted, None, []))]) if hinted:
            hints = [ast.unparse(one.annotation).lower() if one.annotation else "" for one in hinted]
            if set(hints) <= {"int", "float", "list[int]", "list[float]"}:
                return [Call(code=f"{name}({given})") for given in _typed_arguments(hints, code)]
    return []


def _typed_arguments(hints: list[str], code: str) -> Iterator[str]:
    """Small numbers, and then each number that the function's own text mentions."""
    chance = random.Random(0)

    def value(hint: str, size: int, number: int) -> object:
        if hint.startswith("list"):
            return [value(hint[5:-1], size, 0) for _ in range(min(size, 100))]
        return (number or chance.randint(1, 5)) * (1 if hint == "int" else 1.0)

    mentioned = [int(number) for number in dict.fromkeys(re.findall(r"\b\d{1,4}\b", code))][:8]
    for size, number in [*((size, 0) for size in SIZES), *zip(mentioned, mentioned, strict=True)]:
        yield ", ".join(repr(value(hint, size, number)) for hint in hints)


def _has_keywords(code: str) -> bool:
    return any(isinstance(node, ast.keyword) for node in ast.walk(parse(code) or ast.Pass()))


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
