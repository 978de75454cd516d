"""Changes inside one statement: an operator, a number, a name, an argument, a condition."""

import itertools
import re
import tomllib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from difflib import SequenceMatcher
from pathlib import Path

from tree_sitter import Node

from services.manager.builds.repository.mutations.excerpt import Excerpt, line_of
from services.manager.builds.repository.mutations.splice import Splice

_RULES = tomllib.loads(Path(__file__).with_name("rules.toml").read_text())
_SWAPS: dict[str, list[tuple[str, float]]] = defaultdict(list)
for _group in _RULES["swaps"]:
    for _one, _other in map(str.split, _group["pairs"]):
        _SWAPS[_one].append((_other, _group["weight"]))
        _SWAPS[_other].append((_one, _group["weight"]))

_LOGIC = ("and", "or", "&&", "||")
_ARGUMENTS = ("argument_list", "arguments")
_NUMBER_HOLDERS = re.compile(
    r"comparison_operator|binary_expression|slice\w*|\w*subscript\w*|index_expression"
)
_VALUE_FIELDS = ("right", "value", "consequence", "alternative")
_MEMBER_FIELDS = ("attribute", "property", "field")
_LONGEST_EXPRESSION = 400
MOST_NAMES = 12


def changed_expressions(code: Excerpt, errors: Collection[str]) -> Iterator[Splice]:
    """`errors` are the names of the exceptions that the failure speaks of."""
    names = _Names(code)
    for node in code.nodes:
        if len(text := code.of(node)) > _LONGEST_EXPRESSION:
            continue
        changes = [*_rewritten(code, node, text), *_rearranged(code, node, errors), *names.others(node, text)]
        if not node.children and "string" not in node.type:
            changes += _SWAPS.get(text, ())
            if re.fullmatch(r"0|[1-9]\d{0,8}", text):
                changes += [(str(int(text) + step), 0.45) for step in (1, -1)]
        yield from (code.replacing(node, new, weight) for new, weight in changes if new != text)


def conditions(code: Excerpt) -> list[Node]:
    """Whole ones, of statements and conditional expressions."""
    found = filter(None, (node.child_by_field_name("condition") for node in code.nodes))
    return [one.named_children[0] if one.type.startswith("parenthesized") else one for one in found]


def _roles(code: Excerpt, node: Node) -> set[str]:
    if not (parent := node.parent) or not node.is_named:
        return set()
    if parent.type.startswith("parenthesized"):
        return _roles(code, parent) | {"value"}
    operator = code.of(parent.child_by_field_name("operator"))
    is_middle = parent.type == "conditional_expression" and parent.named_children[1:2] == [node]
    if parent.child_by_field_name("condition") == node or operator in _LOGIC or is_middle:
        return {"condition"}
    roles = {"number", "value"} if _NUMBER_HOLDERS.fullmatch(parent.type) else set()
    if parent.type in _ARGUMENTS and re.match(
        r"range\(|.*\.(?:slice|substring)\(", code.of(parent.parent)[:80]
    ):
        roles.add("number")
    is_held = parent.type in (*_ARGUMENTS, "return_statement", "binary_operator", "expression_list")
    return roles | {"value"} if is_held or node in map(parent.child_by_field_name, _VALUE_FIELDS) else roles


def _rewritten(code: Excerpt, node: Node, text: str) -> Iterator[tuple[str, float]]:
    roles = _roles(code, node)
    # Strings that stand side by side are one string, and share its slip.
    parts = [code.of(one) for one in node.named_children] if node.type == "concatenated_string" else [text]
    for group in _RULES["rewrites"]:
        if group["of"] in roles and code.language in group.get("languages", [code.language]):
            for rule in group["rules"]:
                new = text
                for found in filter(None, (re.fullmatch(rule["find"], part) for part in set(parts))):
                    new = new.replace(found[0], found.expand(rule["put"]))
                yield new, rule["weight"]


def _rearranged(code: Excerpt, node: Node, errors: Collection[str]) -> Iterator[tuple[str, float]]:
    text, parts = code.of(node), [code.of(one) for one in node.named_children]
    if code.of(node.child_by_field_name("operator")) in _LOGIC:
        yield from ((part, 0.25) for part in parts)
    if code.of(node.child_by_field_name("operator")) in ("-", "/", "or", "||") and len(parts) == 2:
        yield _swapped(code, node, *node.named_children), 0.4
    if node.type in (*_ARGUMENTS, "tuple", "expression_list"):
        yield from ((_swapped(code, node, *pair), 0.4) for pair in itertools.pairwise(node.named_children))
    arguments = node.child_by_field_name("arguments")
    if arguments and len(arguments.named_children) == 1:
        yield code.of(arguments.named_children[0]), 0.2
    if node.parent and node.parent.type == "except_clause" and node.type in ("identifier", "tuple"):
        yield from ((f"({text.strip('()')}, {error})", 0.6) for error in errors if error not in text)


def _swapped(code: Excerpt, parent: Node, one: Node, other: Node) -> str:
    text = code.of(parent).encode()
    a, b, c, d = (n - parent.start_byte for node in (one, other) for n in (node.start_byte, node.end_byte))
    return (text[:a] + text[c:d] + text[b:c] + text[a:b] + text[d:]).decode(errors="replace")


class _Names:
    """A wrong variable or member, and a parameter that a call should have been given."""

    def __init__(self, code: Excerpt) -> None:
        self._code = code
        lists = [node for node in code.nodes if node.type.endswith("parameters")][:1]
        written = (re.match(r"\w*", code.of(one))[0] for node in lists for one in node.named_children)  # type: ignore[index]
        self._parameters = [name for name in written if name not in ("", "self", "cls")]
        assigned = (one.child_by_field_name("left") or one.child_by_field_name("name") for one in code.nodes)
        bound = (code.of(node) for node in assigned if node and line_of(node) > code.first)
        self._variables = list(
            dict.fromkeys([*self._parameters, *re.findall(r"(?<![\w.])\w+", " ".join(bound))])
        )
        self._members = Counter(re.findall(r"\b(?:self|this)\.\w+\b(?!\()", code.text))

    def others(self, node: Node, text: str) -> Iterator[tuple[str, float]]:
        code, parent = self._code, node.parent
        if not parent or line_of(node) == code.first:
            return
        if node.type == "argument_list" and code.language == "python" and node.named_children:
            unused = (name for name in self._parameters if not re.search(rf"\b{name}\b", text))
            yield from ((f"{text[:-1].rstrip(', \n')}, {name}={name})", 0.5) for name in unused)
        is_target = node in (parent.child_by_field_name(name) for name in ("name", *_MEMBER_FIELDS))
        if (node.type == "identifier" and text in self._variables and not is_target) or text in self._members:
            alike = sorted(self._variables, key=lambda name: -SequenceMatcher(None, text, name).ratio())
            yield from ((name, 0.3) for name in alike[:MOST_NAMES])
            yield from ((name, 0.15) for name, _ in self._members.most_common(MOST_NAMES * 2))
