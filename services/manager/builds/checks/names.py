"""Names that Python code uses and never defines. They crash it only when their line is reached."""

import ast
from contextlib import suppress

from pyflakes.checker import Checker
from pyflakes.messages import UndefinedName

from services.manager.builds.checks.examples import parse


def undefined_names(tree: ast.Module) -> dict[str, int]:
    """Each with a line that uses it."""
    with suppress(RecursionError):
        found = Checker(tree, withDoctest=False).messages
        return {one.message_args[0]: one.lineno for one in found if isinstance(one, UndefinedName)}
    return {}


def crashing_names(path: str, code: str) -> dict[str, int]:
    """Those outside type hints. A hint either is never evaluated, or stops the program from starting."""
    if not (path.endswith(".py") and (tree := parse(code))):
        return {}
    for node in ast.walk(tree):
        if isinstance(node, ast.arg | ast.AnnAssign):
            node.annotation = ast.Constant(None)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
    return undefined_names(tree)
