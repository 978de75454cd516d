"""Adding the standard imports that a file forgot. A model that goes on from a given start cannot go back."""

import ast
import re
import sys
from collections.abc import Collection
from pathlib import PurePosixPath

from services.manager.builds.checks.examples import parse
from services.manager.builds.checks.names import undefined_names

_PYTHON_HOMES = {
    "typing": ("Any", "Callable", "Dict", "Iterable", "List", "Optional", "Set", "Tuple", "Union"),
    "collections": ("Counter", "OrderedDict", "defaultdict", "deque"),
    "functools": ("lru_cache", "reduce"),
    "itertools": ("accumulate", "combinations", "permutations"),
    "math": ("ceil", "floor", "gcd", "sqrt"),
}
_JAVA_UTIL = re.compile(
    r"(?<![\w.])((?:Array|Linked)?List|(?:Hash|Tree|LinkedHash)?(?:Map|Set)|Scanner|Random|Optional)"
    r"(?=[<(]|\.(?:Entry|of)\b)"
    r"|(?<![\w.])(Arrays|Collections)\.\w"
)


def with_imports(path: str, code: str, project: Collection[str]) -> str:
    own = {PurePosixPath(other).stem for other in (path, *project)}
    if path.endswith(".py") and (tree := parse(code)):
        return _python(code, tree, own)
    return _java(code, own) if path.endswith(".java") else code


def _python(code: str, tree: ast.Module, own: set[str]) -> str:
    undefined = undefined_names(tree).keys()
    before_dots = (node.value for node in ast.walk(tree) if isinstance(node, ast.Attribute))
    owners = {node.id for node in before_dots if isinstance(node, ast.Name)}
    lines = [f"import {name}" for name in sorted((undefined & owners & sys.stdlib_module_names) - own)]
    for module, names in _PYTHON_HOMES.items():
        if missing := sorted(undefined & set(names)):
            lines.append(f"from {module} import {', '.join(missing)}")
    if not lines:
        return code
    futures = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    first = [*tree.body[: bool(ast.get_docstring(tree))], *futures]
    head, rest = code.split("\n"), first[-1].end_lineno if first else 0
    return "\n".join([*head[:rest], *lines, "", *head[rest:]])


def _java(code: str, own: set[str]) -> str:
    bound = {*re.findall(r"(?:import [\w.]+\.|(?:class|interface|record) )(\w+)", code), *own}
    missing = sorted({"".join(names) for names in _JAVA_UTIL.findall(code)} - bound)
    if "import java.util.*" in code:
        return code
    place = package.end() if (package := re.search(r"(?m)^package .*;\n", code)) else 0
    return code[:place] + "".join(f"import java.util.{name};\n" for name in missing) + code[place:]
