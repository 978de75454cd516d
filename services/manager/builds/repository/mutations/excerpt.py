"""Some lines of a file with their syntax, for changing them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from services.manager.builds.repository.languages import fence_tag
from services.manager.builds.repository.mutations.splice import Splice
from services.manager.builds.repository.outline import syntax_tree

_BLOCKS = re.compile(r"block|statement_(?:block|list)|constructor_body|\w+_case|switch_(?:default|block_\w+)")
_NO_STATEMENTS = re.compile(r"\w*comment|block|statement_list|case_clause")


@dataclass(frozen=True)
class Statement:
    start: int
    end: int
    # The last line before any statement inside it.
    header_end: int
    indent: str


class Excerpt:
    def __init__(self, path: str, text: str, first: int, last: int) -> None:
        self.path, self.text, self.first, self.last = path, text, first, last
        self.language = fence_tag(path)
        self.lines = text.split("\n")
        self._source = text.encode(errors="replace")
        self._root = syntax_tree(path, text)

    @cached_property
    def nodes(self) -> list[Node]:
        """Those that start in its lines, in order, without what is inside a comment or a plain string."""
        found, stack = [], [self._root] if self._root else []
        while stack:
            node = stack.pop()
            if (
                node.end_point[0] + 1 >= self.first
                and line_of(node) <= self.last
                and "comment" not in node.type
            ):
                found += [node] * (line_of(node) >= self.first)
                stack += reversed(node.children)
        return found

    @cached_property
    def statements(self) -> list[Statement]:
        """Those that start one of its later lines, but for docstrings."""
        nodes = [
            node
            for node in self.nodes
            if node.is_named
            and line_of(node) > self.first
            and node.parent
            and _BLOCKS.fullmatch(node.parent.type)
            and not _NO_STATEMENTS.fullmatch(node.type)
            and node.start_point[1] == len(self.indent(line_of(node)))
            and not (node.type == "expression_statement" and node.children[0].type == "string")
        ]
        starts = [*map(line_of, nodes), self.last + 1]
        return [
            Statement(start, end := node.end_point[0] + 1, min(end, following - 1), self.indent(start))
            for node, start, following in zip(nodes, starts, starts[1:], strict=False)
        ]

    @cached_property
    def quote(self) -> str:
        return max("\"'", key=self.text.replace('"""', "").count)

    def line(self, number: int) -> str:
        return self.lines[number - 1]

    def indent(self, number: int) -> str:
        return self.line(number)[: -len(self.line(number).lstrip()) or None]

    def of(self, node: Node | None) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace") if node else ""

    def replacing(self, node: Node, new: str, weight: float) -> Splice:
        """The change that writes `new` in the node's place."""
        start = self._source.rfind(b"\n", 0, node.start_byte) + 1
        end = self._source.find(b"\n", node.end_byte) % (len(self._source) + 1)
        before, after = self._source[start : node.start_byte], self._source[node.end_byte : end]
        lines = f"{before.decode(errors='replace')}{new}{after.decode(errors='replace')}".split("\n")
        return Splice(self.path, line_of(node), node.end_point[0] + 2, tuple(lines), weight)

    def inserting(self, before: int, lines: list[str], weight: float) -> Splice:
        return Splice(self.path, before, before, tuple(lines), weight)

    def deeper(self, indent: str) -> str:
        """One level further in, as this file does it."""
        steps = (one.indent.removeprefix(self.statements[0].indent) for one in self.statements)
        outer = self.statements[0].indent.removeprefix(self.indent(self.first)) if self.statements else ""
        return indent + (outer or min(filter(None, steps), key=len, default="    "))

    def ends(self) -> Iterator[tuple[Statement, int]]:
        """Each statement, with the line before which one that follows it would stand."""
        return ((one, one.end + 1) for one in self.statements if one.end <= self.last)


def line_of(node: Node) -> int:
    return node.start_point[0] + 1
