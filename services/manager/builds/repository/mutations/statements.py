"""Changes of whole statements: a guard for a case that was forgotten, a missing exit, a first value."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from services.manager.builds.repository.mutations.excerpt import Excerpt, Statement, line_of
from services.manager.builds.repository.mutations.expressions import conditions
from services.manager.builds.repository.mutations.splice import Splice

# By line, the variables that held a telling value there, and its kind. Only Python's tests record them.
type Facts = Mapping[int, Sequence[tuple[str, str]]]

# For each kind of value: a test for it, the opposite test, and what an error would demand.
_TESTS = {
    "none": [("{0} is None", "{0} is not None", "must not be None")],
    "empty": [("not {0}", "{0}", "must not be empty")],
    "zero": [("{0} <= 0", "{0} > 0", "must be positive"), ("{0} == 0", "{0} != 0", "must not be zero")],
    "negative": [
        ("{0} < 0", "{0} >= 0", "must not be negative"),
        ("{0} is not None and {0} < 0", "({0} is None or {0} >= 0)", "must not be negative"),
    ],
}
_EMPTIES = ("None", '""', "[]", "{}", "()", "0", "False", "True")
_EXIT = re.compile(r"(?:return|break|continue)\b")
MOST_FACTS = 6


@dataclass(frozen=True)
class Expectation:
    """What the failing test waits for in vain, where that is an error."""

    error: str = ""
    message: str = ""


@dataclass(frozen=True)
class Guard:
    before: Statement
    condition: str
    variable: str = ""
    demand: str = ""


def guards(code: Excerpt, facts: Facts) -> list[Guard]:
    """Each at the first statement where it holds, and at the last, where the harm is done."""
    held: dict[tuple[str, str], list[Statement]] = {}
    for statement in code.statements:
        for fact in facts.get(statement.start, ()):
            held.setdefault(fact, []).append(statement)
    shown = "\n".join(code.lines[code.first - 1 : code.last])
    used_first = sorted(held, key=lambda fact: not re.search(rf"\b{re.escape(fact[0])}\b", shown))
    return [
        Guard(statement, test.format(name), name, demand)
        for name, kind in used_first[:MOST_FACTS]
        for statement in dict.fromkeys([held[name, kind][0], held[name, kind][-1]])
        for test, _, demand in _TESTS.get(kind, ())
    ]


def guarded(code: Excerpt, guard: Guard, expected: Expectation, weight: float) -> Iterator[Splice]:
    """The guard with each body that needs no invention."""
    quote, bodies = code.quote, dict.fromkeys(_exits(code), 0.8)
    if expected.error and (
        message := expected.message or (guard.demand and f"{guard.variable} {guard.demand}")
    ):
        literal = repr(message) if quote in message else f"{quote}{message}{quote}"
        bodies = {f"raise {expected.error}({literal})": 1.4}
    elif not expected.error:
        header = " ".join(code.lines[code.first - 1 : code.statements[0].start - 1]).partition('"""')[0]
        given = re.findall(r"[(,] *(?!self\b|cls\b)(\w+)", header)[:4]
        bodies = {f"return {value.replace('"', quote)}": 0.9 for value in (*given, *_EMPTIES)} | bodies
        bodies |= {"return": 0.95} if "return" in bodies or not bodies.keys() & _exits(code) else {}
        bodies |= {"continue": 0.9} if guard.before.indent != code.statements[0].indent else {}
    indent, inner = guard.before.indent, code.deeper(guard.before.indent)
    for body, share in bodies.items():
        yield code.inserting(
            guard.before.start, [f"{indent}if {guard.condition}:", inner + body], weight * share
        )


def narrowed_conditions(code: Excerpt, facts: Facts) -> Iterator[Splice]:
    """A condition that forgets such a value, one way or the other."""
    for node in conditions(code):
        text = code.of(node)
        for name, kind in facts.get(line_of(node), ())[:MOST_FACTS]:
            for test, opposite, _ in _TESTS.get(kind, ())[:1]:
                whole = f"({text})" if node.type == "boolean_operator" and " or " in text else text
                is_first = re.search(rf"\b{re.escape(name)}\b", text)
                pair = [opposite.format(name), whole][:: 1 if is_first else -1]
                yield code.replacing(node, " and ".join(pair), 0.45)
                yield code.replacing(
                    node, " or ".join([test.format(name), text][:: 1 if is_first else -1]), 0.35
                )


def skipped_statements(code: Excerpt, facts: Facts) -> Iterator[Splice]:
    """A statement that uses such a value runs only without it."""
    for statement in (one for one in code.statements if one.end <= code.last):
        text = "\n".join(code.lines[statement.start - 1 : statement.header_end])
        for name, kind in facts.get(statement.start, ()):
            if re.search(rf"\b{re.escape(name)}\b", text) and not _EXIT.match(text.strip()):
                yield from (
                    wrapped(code, statement, one.format(name), 0.5) for _, one, _ in _TESTS.get(kind, ())[:1]
                )


def wrapped(code: Excerpt, statement: Statement, condition: str, weight: float) -> Splice:
    inner = [line and code.deeper("") + line for line in code.lines[statement.start - 1 : statement.end]]
    return Splice(
        code.path, statement.start, statement.end + 1, (f"{statement.indent}if {condition}:", *inner), weight
    )


def changed_statements(code: Excerpt, quoted: Collection[str]) -> Iterator[Splice]:
    """`quoted` are the names that the error quotes."""
    for (statement, line), text in itertools.product(code.ends(), _exits(code)):
        if (
            not _EXIT.match(code.line(statement.start).strip())
            and statement.indent != code.statements[0].indent
        ):
            yield code.inserting(line, [statement.indent + text], 0.25)
    for one, other in itertools.pairwise(code.statements):
        if (one.indent, one.end + 1, other.end) == (other.indent, other.start, other.header_end):
            lines = [*code.lines[other.start - 1 : other.end], *code.lines[one.start - 1 : one.end]]
            yield Splice(code.path, one.start, other.end + 1, tuple(lines), 0.3)
    for name in quoted if code.language == "python" else ():
        if any(code.line(one.start).lstrip().startswith(f"{name} = ") for one in code.statements):
            top = code.statements[0]
            for value in _EMPTIES:
                yield code.inserting(
                    top.start, [f"{top.indent}{name} = {value.replace('"', code.quote)}"], 0.9
                )


def _exits(code: Excerpt) -> list[str]:
    lines = (code.line(one.start).strip() for one in code.statements if one.start == one.end)
    return [line for line in dict.fromkeys(lines) if _EXIT.match(line)][:6]
