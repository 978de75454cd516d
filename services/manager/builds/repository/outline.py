"""The definitions in a file, and where they stand. Lines count from 1, and ranges include their end."""

import ast
import importlib
import re
import warnings
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Literal

from tree_sitter import Language, Node, Parser

from services.manager.builds.repository.languages import GRAMMARS, Grammar
from services.manager.builds.repository.languages import fence_tag as fence_tag

type Kind = Literal["function", "class", "data"]

_FUNCTION_VALUES = ("arrow_function", "function_expression", "generator_function")
_SCRIPT = re.compile(r"(?is)<script\b.*?(?:</script>|\Z)|\son\w+=(?:\"[^\"]*\"|'[^']*')")
_RECEIVER = re.compile(r"\(\s*+&?(?:mut )?(?:self|cls)\b")
_TEST = re.compile(r"(?:test|it)(?:\.(?:only|skip|concurrent))?")


@dataclass(frozen=True)
class Definition:
    name: str
    qualified: str
    kind: Kind
    # With its decorators, annotations and `export`.
    start: int
    end: int
    # The first line after the header and any docstring.
    body: int
    # The first line after its decorators.
    header: int = field(default=0, compare=False)
    # The first line of its docstring, or 0.
    docstring: int = field(default=0, compare=False)
    is_member: bool = field(default=False, compare=False)
    children: list[Definition] = field(default_factory=list, compare=False, repr=False)


@dataclass
class Structure:
    """It is cached, so nobody may change it."""

    definitions: list[Definition] = field(default_factory=list)
    top: list[Definition] = field(default_factory=list)
    imports: list[tuple[int, int]] = field(default_factory=list)
    # Lines that hold nothing but a comment or a docstring.
    comments: set[int] = field(default_factory=set)
    # Lines that start inside a string.
    strings: set[int] = field(default_factory=set)
    # For each function, its name and the bytes that `emptied` replaces.
    bodies: list[tuple[str, int, int]] = field(default_factory=list)
    has_error: bool = False


def definitions(path: str, text: str) -> list[Definition]:
    return list(structure(path, text).definitions)


def comment_lines(path: str, text: str) -> set[int]:
    return set(structure(path, text).comments)


def outline(path: str, text: str) -> str:
    lines, rows = text.split("\n"), []
    for one in definitions(path, text):
        header = lines[one.header - 1 : max(one.header, (one.docstring or one.body) - 1)]
        signature = " ".join([header[0][:160].rstrip(), *(line.strip() for line in header[1:9])])
        rows.append(f"{one.start}-{one.end}: {signature[:160]}")
    return "\n".join(rows)


def python_module(text: str) -> ast.Module | None:
    with (
        warnings.catch_warnings(action="ignore"),
        suppress(SyntaxError, ValueError, RecursionError, MemoryError),
    ):
        return ast.parse(text)
    return None


def parses(path: str, text: str) -> bool:
    # tree-sitter misses Python's indentation errors, and lags behind its syntax.
    if fence_tag(path) == "python":
        return python_module(text) is not None
    return not structure(path, text).has_error


def emptied(path: str, text: str, names: Collection[str] | None = None) -> str:
    """The same declarations with their behaviour taken out. A test that still passes proves nothing."""
    if not (grammar := GRAMMARS.get(fence_tag(path))):
        return _SCRIPT.sub("", text) if fence_tag(path) == "html" else text
    source, parts, done = text.encode(errors="replace"), [], 0
    for name, start, stop in sorted(structure(path, text).bodies, key=lambda body: body[1]):
        if start >= done and (names is None or name in names):
            parts += [source[done:start], grammar.empty_body.encode()]
            done = stop
    return b"".join([*parts, source[done:]]).decode()


def structure(path: str, text: str) -> Structure:
    grammar = GRAMMARS.get(fence_tag(path))
    return _structure(grammar, text, 0) if grammar else Structure()


def syntax_tree(path: str, text: str) -> Node | None:
    grammar = GRAMMARS.get(fence_tag(path))
    return _parsed(grammar, text) if grammar else None


def excerpt(path: str, text: str) -> Structure | None:
    """For code that may be methods without their class. None if it does not parse either way."""
    plain, grammar = structure(path, text), GRAMMARS.get(fence_tag(path))
    if not grammar or (plain.top and parses(path, text)):
        return plain
    imports = {n for start, end in plain.imports for n in range(start, end + 1)}
    rest = "\n".join("" if n in imports else line for n, line in enumerate(text.split("\n"), 1))
    for held in (holder % rest for holder in grammar.holders):
        if parses(path, held) and (found := _structure(grammar, held, 1)).top and found.top[0].children:
            members = found.top[0].children
            return Structure(found.definitions[1:], members, plain.imports, found.comments, found.strings)
    return plain if parses(path, text) else None


@cache
def _language(loader: str) -> Language:
    module, _, function = loader.partition(":")
    return Language(getattr(importlib.import_module(module), function)())


@lru_cache(maxsize=4)
def _parsed(grammar: Grammar, text: str) -> Node:
    return Parser(_language(grammar.loader)).parse(text.encode(errors="replace")).root_node


@lru_cache(maxsize=128)
def _structure(grammar: Grammar, text: str, skipped: int) -> Structure:
    return _Walk(grammar, text, skipped).found


def _field(node: Node | None, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None) if node else None


class _Walk:
    """With a stack and never through `Node.parent`, so that depth costs neither recursion nor time."""

    def __init__(self, grammar: Grammar, text: str, skipped: int) -> None:
        self.grammar, self.source, self.offset = grammar, text.encode(errors="replace"), 1 - skipped
        self.lines = self.source.split(b"\n")
        kinds: dict[Kind, str] = {
            "function": grammar.functions,
            "class": grammar.classes,
            "data": grammar.data,
        }
        self.kinds = {name: kind for kind, names in kinds.items() for name in names.split()}
        wrappers = grammar.wrappers.split()
        root = _parsed(grammar, text)
        self.found = Structure(has_error=root.has_error)
        # The module, class bodies and their wrappers: only what stands directly in these is data.
        scopes = {root.id}
        stack: list[tuple[Node, int, int, Definition | None, bool]] = [(root, 0, 0, None, False)]
        while stack:
            node, start, end, owner, in_scope = stack.pop()
            if self.note(node, is_top=in_scope and not owner):
                continue
            if new := self.define(node, start, end, owner, in_scope):
                (owner.children if owner else self.found.top).append(new)
                self.found.definitions.append(new)
                if new.kind == "class" and (body := _field(node, "body")):
                    scopes.add(body.id)
            children, wraps, entries, decorated = node.named_children, node.type in wrappers, [], None
            in_scope = node.id in scopes or (in_scope and wraps)
            # A group such as Go's `const (…)` gives each of its definitions its own lines.
            wraps = wraps and sum(child.type in self.kinds for child in children) < 2
            wraps = wraps and not any(child.type in ("(", ";") for child in node.children[:2])
            for child in children:
                first = self.first(child) if decorated is None else decorated
                span = (start, end) if wraps else (first, self.last(child))
                entries.append((child, *span, new or owner, in_scope))
                if "comment" not in child.type:
                    decorated = first if child.type in ("decorator", "attribute_item") else None
            stack += reversed(entries)

    def text(self, node: Node | None) -> str:
        return self.source[node.start_byte : node.end_byte][:300].decode(errors="ignore") if node else ""

    def first(self, node: Node) -> int:
        return node.start_point[0] + self.offset

    def last(self, node: Node) -> int:
        row, column = node.end_point
        return row + self.offset - (column == 0 and row > node.start_point[0])

    def is_docstring(self, node: Node) -> bool:
        is_python = self.grammar is GRAMMARS["python"]
        return is_python and node.type == "expression_statement" and node.children[0].type == "string"

    def note(self, node: Node, *, is_top: bool) -> bool:
        """Whether it is a comment, a string or an import, none of which holds a definition."""
        if "string" in node.type or self.is_docstring(node):
            self.found.strings.update(range(self.first(node) + 1, self.last(node) + 1))
        if "comment" in node.type or self.is_docstring(node):
            (row, column), (last_row, last_column) = node.start_point, node.end_point
            code_before = bool(self.lines[row][:column][-200:].strip())
            code_after = last_column > 0 and bool(
                self.lines[last_row][last_column : last_column + 200].strip()
            )
            self.found.comments.update(
                range(self.first(node) + code_before, self.last(node) + 1 - code_after)
            )
        elif is_top and re.match(self.grammar.imports, self.text(node)):
            self.found.imports.append((self.first(node), self.last(node)))
        else:
            return "string" in node.type
        return True

    def define(
        self, node: Node, start: int, end: int, owner: Definition | None, in_scope: bool
    ) -> Definition | None:
        kind, holder = self.kinds.get(node.type), node
        if node.type == "call_expression" and _TEST.fullmatch(self.text(_field(node, "function"))):
            given = arguments.named_children if (arguments := _field(node, "arguments")) else []
            callback = next((one for one in given[1:] if one.type in _FUNCTION_VALUES), None)
            if not callback or "string" not in given[0].type:
                return None
            kind, holder, names, named = "function", callback, [self.text(given[0])[1:-1]], node
        elif kind and (found := _field(node, "name", "left", "key", "property", "type")):
            named, value = found, _field(node, "value", "right")
            if kind == "data" and value and value.type in (*_FUNCTION_VALUES, "class"):
                kind, holder = "class" if value.type == "class" else "function", value
            elif kind == "data" and not in_scope:
                return None
            receiver = re.findall(r"(\w+)(?:\[.*\])?\)$", self.text(_field(node, "receiver")))
            written = self.text(named).partition("<")[0].strip("'\"").replace(".prototype.", ".")
            names = [*receiver, *written.split(".")]
        else:
            return None
        # What holds an excerpt stands on line 0, and is no part of any name.
        qualified = ".".join([owner.qualified[-300:], *names] if owner and owner.start else names)
        block = _field(holder, "body")
        body, docstring = self.body(block) if block else (self.first(named) + 1, 0)
        if block and kind == "function":
            span = block.start_byte, block.end_byte
            if self.grammar.keeps_body:
                # Nothing may come before a constructor's call to another.
                calls = [one for one in block.named_children if one.type == "explicit_constructor_invocation"]
                span = (calls[0].end_byte if calls else block.start_byte + 1,) * 2
            self.found.bodies.append((qualified, *span))
        is_member = node.type in self.grammar.members.split()
        is_member = is_member or bool(_RECEIVER.match(self.text(_field(node, "parameters"))))
        header = self.first(named)
        # A body that is only a docstring starts past the end.
        body = body if docstring else min(body, end)
        return Definition(names[-1], qualified, kind, start, end, body, header, docstring, is_member)

    def body(self, block: Node) -> tuple[int, int]:
        if self.source.startswith(b"{", block.start_byte):
            return self.first(block) + 1, 0
        if (opening := block.named_children[:1]) and self.is_docstring(opening[0]):
            return self.last(opening[0]) + 1, self.first(opening[0])
        line = self.first(block)
        while line > 1 and self.lines[line - 1 - self.offset].lstrip().startswith(b"#"):
            line -= 1
        return line, 0
