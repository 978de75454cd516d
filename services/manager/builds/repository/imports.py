"""Adding the standard imports that a file forgot. A model that goes on from a given start cannot go back."""

import ast
import re
import sys
from collections.abc import Collection

from services.manager.builds.repository.outline import fence_tag, python_module, structure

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


def with_imports(path: str, text: str, names: Collection[str], earlier: str = "") -> str:
    """`names` are the project's files. What the `earlier` text did without is not added."""
    find = {"python": _python, "java": _java}.get(fence_tag(path))
    if not find or not (missing := find(text)):
        return text
    own = {other.rpartition("/")[2].partition(".")[0] for other in (path, *names)}
    added = sorted((missing[name] for name in missing.keys() - find(earlier).keys() - own), key=_order)
    found, lines = structure(path, text), text.split("\n")
    # Under the licence, the docstring and the imports that open the file, but above a definition's comment.
    first = found.top[0].start if found.top else len(lines)
    while first - 1 in found.comments and lines[first - 2].lstrip().startswith(("/", "*", "# ")):
        first -= 1
    opening = found.comments.union(*(range(start, end + 1) for start, end in found.imports))
    code = next((n for n in range(1, first) if n not in opening and lines[n - 1].strip()), first)
    place = max((n for n in opening if n < code), default=0)
    return "\n".join([*lines[:place], *added, *lines[place:]])


def _order(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line


def _python(text: str) -> dict[str, str]:
    read, owners, bound = set(), set(), set()
    for node in ast.walk(python_module(text) or ast.Pass()):
        match node:
            case ast.Name(name, ast.Load()):
                read.add(name)
            case ast.Attribute(ast.Name(name)):
                owners.add(name)
            case ast.Name(name) | ast.arg(name) | ast.alias(asname=str(name)):
                bound.add(name)
            case _:
                bound.add(str(getattr(node, "name", "")).partition(".")[0])
    lines = {name: f"import {name}" for name in owners & sys.stdlib_module_names}
    lines |= {name: f"from {home} import {name}" for home, names in _PYTHON_HOMES.items() for name in names}
    return {} if "*" in bound else {name: lines[name] for name in (read - bound) & lines.keys()}


def _java(text: str) -> dict[str, str]:
    bound = re.findall(r"(?:import [\w.]+\.|(?:class|interface|record) )(\w+)", text)
    used = set() if "import java.util.*" in text else set(map("".join, _JAVA_UTIL.findall(text)))
    return {name: f"import java.util.{name};" for name in used.difference(bound)}
