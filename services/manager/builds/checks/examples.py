"""Finding the examples of calls in a request, in the forms that people write them."""

import ast
import builtins
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel

MOST_EXAMPLES = 40
_LONGEST_VALUE = 1000
_DEEPEST_VALUE = 20
_STRING = r""""(?>(?:[^"\\\n]|\\.)*)"|'(?>(?:[^'\\\n]|\\.)*)'"""
_BRACKET = re.compile(rf"{_STRING}|[()\[\]{{}}]")
_OTHER_SPELLINGS = {"true": "True", "false": "False", "null": "None"}
_CALL = re.compile(r"(?<![\w.])(?:(def|assert not|assert) +)?([A-Za-z_][\w.]*+)\(")
VERB = r"(?:(?:should|must|will|would) +)?"
_GIVES = re.compile(
    rf"""(?ix) [`*\ \t]*+ (?:,\ *+|\n\ *+)? (?:(?:\#|//)\ *+)?
    (?: ={{1,3}}>? | -{{1,2}}> | [\u2192\u279e\u21d2] | {VERB.replace(" ", "[ ]")}
        (?:returns?|gives?|yields?|equals?|evaluates\ to|outputs?|results\ in|is|be)\b:? | (?<=\#\ ) ) [`*\ \t]*+"""
)
_RAISES = re.compile(rf"[`*, #=>-]*+{VERB}(?:raises?|throws?) (?:an? )?`?(\w+(?:Error|Exception))")
_SCALAR = re.compile(rf"{_STRING}|-?\d++(?:\.\d++)?(?:e-?\d++)?|(?i:true|false)\b|None\b|null\b")
# The sum that leads to a result, as in "19 - 5 = 14", unless a further step follows.
_WORKING = re.compile(r"^(?=[\d(.) -]{1,80}[-+*/%^x\u00d7])[-+*/%^x\u00d7\d(.) ]{3,200}= *+(?!.*[=>\u2192])")
# What follows shows that the value was only the start of a sum, or of a longer number.
_GOES_ON = re.compile(r" *+(?:[-+*/%^x] *+[\d(]|\*\* *\d)|\w|[,:]\d")
# After a verb, a number ends its clause. In "returns 5 cards" and "returns 1 to 6" it is no result.
_RUNS_ON = re.compile(r"[`*]*+ ++(?!(?:and|but|while|whereas|because|since|as|not|instead)\b)[A-Za-z]")
_COMPLAINT = re.compile(
    r"(?i)\b(?:but (?:it |I )?(?:should|must|expect)|instead|wrong(?:ly)?|currently|bug|make it|fix (?:it|that|this))"
)
_CORRECTION = re.compile(r"(?i)\b(?:(?:should|must|make it) (?:return|give|be)|instead of) [`*]*+")
_PROMPT = re.compile(r"(?m)^[ \t]*+>>> ?(.*+(?>(?:\n[ \t]*+\.\.\. .*+)*))\n?[ \t]*+")


class Call(BaseModel):
    """A line of Python. With neither `result` nor `raises`, it only prepares the lines after it."""

    code: str
    result: str | None = None
    raises: str | None = None

    @property
    def expects(self) -> bool:
        return bool(self.result or self.raises)

    @property
    def function(self) -> str:
        return self.code.partition("(")[0]


def parse(code: str) -> ast.Module | None:
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError, RecursionError):
        return ast.parse(code)
    return None


def arguments(code: str) -> list[object] | None:
    """The values in a call, if it is one call that is given nothing but values."""
    match parse(code):
        case ast.Module(body=[ast.Expr(ast.Call(ast.Name() | ast.Attribute(ast.Name()), args, keywords))]):
            with suppress(ValueError, TypeError):
                values = [ast.literal_eval(node) for node in (*args, *(word.value for word in keywords))]
                return None if "Ellipsis" in repr(values) else values
    return None


def calls_in(request: str) -> list[Call]:
    sessions = list(_sessions(request))
    shown = {call.code for call in sessions if call.expects}
    stated = {call.code: call for call in _statements(request) if call.code not in shown}
    found = [*sessions, *stated.values()][:MOST_EXAMPLES]
    return found if any(call.expects for call in found) else []


def _sessions(request: str) -> Iterator[Call]:
    """Lines after `>>>`, which may build on each other."""
    for found in _PROMPT.finditer(request):
        code = re.sub(r"\n[ \t]*+\.\.\. ", "\n", found[1]).strip()
        rest = request[found.end() : found.end() + _LONGEST_VALUE]
        if not parse(code) or (" == " in code and not _value(rest) and any(_statements(code))):
            continue
        if raised := re.match(r"(?:Traceback.*\n(?:.*\n){0,6}?\s*)?(\w+(?:Error|Exception))\b", rest):
            yield Call(code=code, raises=raised[1])
        else:
            yield Call(code=code, result=None if code.startswith("print(") else _value(rest))


def _statements(request: str) -> Iterator[Call]:
    """`f(1) == 2`, `f(1) -> 2`, "f(1) returns 2", `assert f(1)` and their kin."""
    defined = set(re.findall(r"(?:def|function) `?(?=(\w+))", request))
    for found in _CALL.finditer(request):
        lead, name = found.groups()
        text = request[found.end() - 1 : found.end() + 2 * _LONGEST_VALUE]
        inside = _bracketed(text)
        code, rest = name + _as_python(inside), text[len(inside) :]
        is_pythons = hasattr(builtins, name) and name not in defined
        # With no arguments it describes a state, as in "pop() returns None when empty".
        if lead == "def" or is_pythons or not arguments(code):
            continue
        code = ast.unparse(parse(code) or ast.Module([], []))
        raised, gives = _RAISES.match(rest), _GIVES.match(rest)
        verb = (raised or gives or [""])[0]
        is_worded = bool(re.search("[a-z]", verb))
        sentence = re.split(r"\n|\. ", request[max(0, found.start() - 200) : found.start()])[-1]
        clause = rest.partition("\n")[0]
        if is_worded and not re.search("should|must", verb) and _COMPLAINT.search(sentence + clause):
            # A bug report says what happens now. Only its correction is an example.
            own = re.split(r"\w\(", clause)[0]
            if (wanted := _CORRECTION.search(own)) and (
                result := _value(own[wanted.end() :], is_worded=True)
            ):
                yield Call(code=code, result=result)
        elif raised:
            yield Call(code=code, raises=raised[1])
        elif gives and (result := _value(_WORKING.sub("", rest[gives.end() :]), is_worded=is_worded)):
            yield Call(code=code, result=result)
        elif lead and not rest.partition("\n")[0].strip():
            yield Call(code=f"bool({code})", result=str(lead == "assert"))


def _bracketed(text: str) -> str:
    depth = 0
    for found in _BRACKET.finditer(text):
        depth += (found[0] in "([{") - (found[0] in ")]}")
        if depth == 0:
            return text[: found.end()]
        if depth > _DEEPEST_VALUE:
            break
    return ""


def _as_python(text: str) -> str:
    words = rf"{_STRING}|\b(?i:true|false|null)\b"
    return re.sub(words, lambda found: _OTHER_SPELLINGS.get(found[0].lower(), found[0]), text)


def _value(text: str, *, is_worded: bool = False) -> str | None:
    """The value that the text opens with, as Python writes it."""
    scalar = _SCALAR.match(text)
    written = _bracketed(text) if text.startswith(("(", "[", "{")) else scalar[0] if scalar else ""
    if text.startswith(('"""', "'''")) or _GOES_ON.match(text, len(written)):
        return None
    if is_worded and written[:1].isdigit() and _RUNS_ON.match(text, len(written)):
        return None
    match parse(_as_python(written)):
        case ast.Module(body=[ast.Expr(node)]):
            with suppress(ValueError, TypeError):
                return None if "Ellipsis" in (value := repr(ast.literal_eval(node))) else value
    return None
