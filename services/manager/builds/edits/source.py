"""Code as lines, with what is known about each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from services.manager.builds.edits.lines import split
from services.manager.builds.repository.outline import Definition, Structure


class Source:
    def __init__(self, text: str, structure: Structure) -> None:
        self.lines, self.structure, self.top = split(text), structure, structure.top

    def between(self, first: int, last: int) -> list[str]:
        return self.lines[first - 1 : last]

    def lead(self, definition: Definition) -> int:
        """The first line of the comment above it."""
        line = definition.start
        while line - 1 in self.structure.comments and line - 1 not in self.structure.strings:
            if self.lines[line - 2].lstrip().startswith(("#!", '"', "'")):
                break
            line -= 1
        return line

    def loose(self, first: int, last: int, definitions: Sequence[Definition]) -> list[int]:
        """The lines of code in a range that are neither imports nor in one of these definitions."""
        spans = {*self.structure.imports, *((one.start, one.end) for one in definitions)}
        taken = {n for start, end in spans for n in range(start, end + 1)}
        free = (n for n in range(first, min(last, len(self.lines)) + 1) if n not in taken)
        return [n for n in free if n not in self.structure.comments and self.lines[n - 1].strip()]

    @cached_property
    def statements(self) -> list[int]:
        return self.loose(1, len(self.lines), self.top)

    @cached_property
    def imports(self) -> list[str]:
        return ["\n".join(self.between(*span)) for span in self.structure.imports]


def declared(definitions: Sequence[Definition]) -> Iterator[Definition]:
    """With their members, but not what is local to a function."""
    stack = list(reversed(definitions))
    while stack:
        yield (one := stack.pop())
        stack += reversed(one.children) if one.kind != "function" else ()


def lacking(old: Sequence[Definition], new: Sequence[Definition]) -> list[Definition]:
    """The outermost of `old` that `new` does not have. Of two overloads, both must be there."""
    left = Counter(one.qualified for one in declared(new))
    lost, stack = [], list(reversed(old))
    while stack:
        one = stack.pop()
        if one.qualified not in left or (one.kind == "function" and left[one.qualified] < 1):
            lost.append(one)
        elif one.kind == "function":
            left[one.qualified] -= 1
        else:
            stack += reversed(one.children)
    return lost
