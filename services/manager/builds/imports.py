"""Adding the standard imports that a file forgot. A model that goes on from a given start cannot go back."""

import ast
import re
import sys
from collections.abc import Collection
from pathlib import PurePosixPath

from services.manager.builds.checks.examples import parse

_PYTHON_HOMES = {
    "typing": ("Any", "Callable", "Dict", "Iterable", "List", "Optional", "Set", "Tuple", "Union"),
    "collections": ("Counter", "OrderedDict", "defaultdict", "deque"),
    "functools": ("lru_cache", "reduce"),
    "itertools": ("accumulate", "combinations", "permutations"),
    "math": ("ceil", "floor", "gcd", "sqrt"),
}
_JAVA_UTIL = re.compile(
    r"(?<![\w.])((?:Array|Linked)?List|(?:Hash|Tree|LinkedHash)?(?:Map|Set)|Scanner|Random|Optional)(?=[<(])"
    r"|(?<![\w.])(Arrays|Collections)\.\w"
)


def with_imports(path: str, code: str, project: Collection[str]) -> str:
    own = {PurePosixPath(other).stem for other in (path, *project)}
    if path.endswith(".py") and (tree := parse(code)):
        return _python(code, tree, own)
    return _java(code, own) if path.endswith(".java") else code


def _python(code: str, tree: ast.Module, own: set[str]) -> str:
    used, owners, bound = set(), set(), set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name, ast.Load()):
                used.add(name)
            case ast.Name(name) | ast.arg(name) | ast.FunctionDef(name) | ast.ClassDef(name):
                bound.add(name)
            case ast.alias(name, alias):
                bound.add(alias or name.split(".")[0])
            case ast.Attribute(ast.Name(name)):
                owners.add(name)
    lines = [f"import {name}" for name in sorted((owners & sys.stdlib_module_names) - bound - own)]
    for module, names in _PYTHON_HOMES.items():
        if missing := sorted(used.intersection(names) - bound):
            lines.append(f"from {module} import {', '.join(missing)}")
    if not lines or bound & {"*", "annotations"}:
        return code
    head, rest = code.split("\n"), (tree.body[0].end_lineno if ast.get_docstring(tree) else 0)
    return "\n".join([*head[:rest], *lines, "", *head[rest:]])


def _java(code: str, own: set[str]) -> str:
    bound = {*re.findall(r"(?:import [\w.]+\.|(?:class|interface|record) )(\w+)", code), *own}
    missing = sorted({"".join(names) for names in _JAVA_UTIL.findall(code)} - bound)
    if "import java.util.*" in code:
        return code
    place = package.end() if (package := re.search(r"(?m)^package .*;\n", code)) else 0
    return code[:place] + "".join(f"import java.util.{name};\n" for name in missing) + code[place:]
