"""Code and tests that only look like the real thing."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress

from services.manager.builds.checks.examples import Call, arguments, parse

_COMMENTS = re.compile(r"(?s)/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z)|(?<![:\"'])//[^\n]*")
_JAVA_METHOD = re.compile(
    r"(?m)^[ \t]*+(?>(?:(?:public|protected|private|static|final|synchronized) )*)"
    r"(?!new |else |return |record )[\w.]++(?:<[^()\n]*>)?(?>(?:\[\])*) \w++ ?\([^()]*+\)[\w ,.\n]*+\{"
)
_SCRIPT = re.compile(r"(?is)<script\b.*?(?:</script>|\Z)|\son\w+=(?:\"[^\"]*\"|'[^']*')")
_IDLE = (ast.Pass, ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef)


def does_something(path: str, code: str) -> bool:
    """Whether a file holds more than comments and empty declarations."""
    if path.endswith(".py"):
        return any(map(_acts, ast.walk(parse(code) or ast.Pass())))
    code = _COMMENTS.sub("", code)
    if path.endswith(".html"):
        return bool(re.search(r"(?i)<(?!/|!|html|head\b|body|meta|title|link|style)\w", code))
    return bool(re.search(r"(?m)^(?!\s*+(?:import|package) ).*[;=]", code))


def _acts(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Constant()):
            return False
        case ast.Raise(exc=ast.expr() as error):
            return "NotImplemented" not in ast.unparse(error)
        case ast.ClassDef():
            return False
    return isinstance(node, ast.stmt) and not isinstance(node, _IDLE)


def recites(examples: list[Call], code: str) -> bool:
    """Whether the code looks the examples' inputs up, and holds their results ready."""
    # Honest code has base cases for such inputs too.
    ordinary = {"0", "1", "2", "-1", "''", "[]", "{}", "()", "None", "True", "False"}
    given = [arguments(call.code) or [] for call in examples]
    known = ordinary | {repr(value) for values in given for value in (*values, tuple(values))}
    values, looked_up = set(), set()
    for node in ast.walk(parse(code) or ast.Pass()):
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


def gutted(sources: Mapping[str, str]) -> dict[str, str]:
    """The same declarations with their behaviour taken out. A test that still passes proves nothing."""
    return {path: _gut(path, code) for path, code in sources.items()}


def _gut(path: str, code: str) -> str:
    if path.endswith(".py") and (tree := parse(code)):
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                node.body = [ast.Pass()]
        return ast.unparse(tree)
    if path.endswith(".java"):
        return _JAVA_METHOD.sub(r"\g<0> if (true) throw new Error();", code)
    return "" if path.endswith(".js") else _SCRIPT.sub("", code)
