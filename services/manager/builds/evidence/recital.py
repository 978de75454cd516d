"""Code that only recites the request's examples."""

import ast
from contextlib import suppress

from services.manager.builds.environment.results import Call
from services.manager.builds.evidence.examples import arguments
from services.manager.builds.repository.outline import python_module


def recites(examples: list[Call], code: str) -> bool:
    """Whether the code looks the examples' inputs up, and holds their results ready."""
    # Honest code has base cases for such inputs too.
    ordinary = {"0", "1", "2", "-1", "''", "[]", "{}", "()", "None", "True", "False"}
    given = [arguments(call.code) or [] for call in examples]
    known = ordinary | {repr(value) for values in given for value in (*values, tuple(values))}
    values, looked_up = set(), set()
    for node in ast.walk(python_module(code) or ast.Pass()):
        values |= _literals(node)
        match node:
            case ast.Compare(left, [ast.Eq() | ast.In()], [right]):
                # The 3 of `n % 3 == 0` is arithmetic, and no lookup.
                looked_up |= _literals(
                    *(part for side in (left, right) if _literals(side) for part in ast.walk(side))
                )
            case ast.Dict(keys) if _literals(*filter(None, keys)) <= known:  # A real table knows more.
                looked_up |= _literals(*(part for key in keys if key for part in ast.walk(key)))
            case ast.MatchValue(value):
                looked_up |= _literals(value)
    telling = [
        (inputs, call.result)
        for call in examples
        if call.result and (inputs := set(map(repr, arguments(call.code) or [])) - ordinary)
    ]
    recited = sum(inputs <= looked_up and result in values for inputs, result in telling)
    return recited > len(telling) / 2


def _literals(*nodes: ast.AST) -> set[str]:
    found = set()
    for node in nodes:
        if isinstance(node, ast.expr):
            with suppress(ValueError, TypeError):
                found.add(repr(ast.literal_eval(node)))
    return found
