"""Finding the examples of calls in a request, in the forms that people write them."""

import ast
import builtins
import re
from collections.abc import Iterator
from contextlib import suppress

from services.manager.builds.environment.results import Call
from services.manager.builds.repository.outline import python_module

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
    r"(?i)\b(?:but (?:it |I )?(?:should|must|expect)|instead|rather than|wrong(?:ly)?|incorrect(?:ly)?|currently|today"
    r"|right now|at the moment|actual(?:ly)?|observed|bug(?:gy)?|broken|mistake|not (?:right|correct)|shouldn't"
    r"|should not|make it|fix (?:it|that|this))\b"
)
_CORRECTION = re.compile(
    r"(?i)\b(?:(?:should|must|ought to|supposed to|needs to|has to|make it|(?:want|expect)(?:ed)?(?: it)? to)"
    r" (?:have )?(?:return(?:ed)?|print|output|given?|be(?:en)?|equal|yield)"
    r"|instead of|rather than|expect(?:ed)?"
    r"(?: (?:result|output|value))?|(?:correct|right) (?:answer|result|value))(?: is| was| would be)?[`*:= ]++"
)
# "It should return 0 for an empty list" corrects no call before it.
_CONDITION = re.compile(r"(?i)\b(?:if|when(?:ever)?|for|unless|otherwise|on|with|given)\b")
_LABELS_WRONG = re.compile(r"(?i)(?:^\W*+(?:actual|observed|wrong)(?: \w+)?|currently|today|right now)\W*$")
_REFERS_BACK = re.compile(
    r"(?i)^\W*+(?:but |and |please )?(?:it|that|this|i|we|should|make it|fix|expected|actual|wrong"
    r"|the (?:correct|right|expected))\b"
)
_NEXT_EXAMPLE = re.compile(r"(?<![\w.])[A-Za-z_][\w.]*+\(|>>>|\$ |`(?:python|java|echo)")
_SENTENCE_END = re.compile(r"\n|[.!?;](?: |$)")
_PROMPT = re.compile(r"(?m)^[ \t]*+>>> ?(.*+(?>(?:\n[ \t]*+\.\.\. .*+)*))\n?[ \t]*+")


def arguments(code: str) -> list[object] | None:
    """The values in a call, if it is one call that is given nothing but values."""
    match python_module(code):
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
        if not python_module(code) or (" == " in code and not _value(rest) and any(_statements(code))):
            continue
        before = request[max(0, found.start() - 200) : found.start()]
        if arguments(code) and (report := _report(code, before, rest)) is not None:
            yield from report
        elif raised := re.match(r"(?:Traceback.*\n(?:.*\n){0,6}?\s*)?(\w+(?:Error|Exception))\b", rest):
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
        code = ast.unparse(python_module(code) or ast.Module([], []))
        raised, gives = _RAISES.match(rest), _GIVES.match(rest)
        verb = (raised or gives or [""])[0]
        is_worded = bool(re.search("[a-z]", verb))
        before = request[max(0, found.start() - 200) : found.start()]
        is_wish = lead or re.search("should|must", verb)
        if not is_wish and (report := _report(code, before, rest)) is not None:
            yield from report
        elif raised:
            yield Call(code=code, raises=raised[1])
        elif gives and (result := _value(_WORKING.sub("", rest[gives.end() :]), is_worded=is_worded)):
            yield Call(code=code, result=result)
        elif lead and not rest.partition("\n")[0].strip():
            yield Call(code=f"bool({code})", result=str(lead == "assert"))


def _report(code: str, before: str, rest: str) -> list[Call] | None:
    """None if this is no bug report."""
    if (wishes := corrections(before, rest)) is None:
        return None
    results = filter(None, (_value(wish, is_worded=True) for wish in wishes))
    return [Call(code=code, result=result) for result in results][:1]


def corrections(before: str, rest: str) -> list[str] | None:
    """A bug report says what happens now, so only its correction is an example.

    Given the text around a call or a command, the texts that may open with what it should give. None if
    nothing says that what it gives is wrong.
    """
    own, *others = _NEXT_EXAMPLE.split(rest[:400], maxsplit=1)
    *earlier, opening = _SENTENCE_END.split(before)
    previous = next((part for part in reversed(earlier) if part.strip("` ")), "")
    if re.search(r"(?i)\bexpect", opening or previous) and not _COMPLAINT.search(opening):
        return None
    first, *later = _SENTENCE_END.split(re.sub(r":[*` ]*+\n++", ": ", own))
    # The start of a sentence that goes on to another example is about that one.
    later = [part for part in later[: len(later) - len(others)] if part.strip(" `*")][:3]
    about_it = [first, *(part for part in later if _REFERS_BACK.search(part) and not _CONDITION.search(part))]
    wishes = [
        part[wanted.end() :]
        for part in about_it
        for wanted in _CORRECTION.finditer(part)
        if not _CONDITION.search(part, wanted.end()) and not part[: wanted.start()].endswith(("not ", "n't "))
    ]
    # What was said of an earlier example says nothing of this one.
    previous = "" if _NEXT_EXAMPLE.search(previous) or _CORRECTION.search(previous) else previous
    # Beside `==` or `>>>`, talk of a bug is the reason for the example. Only a label says otherwise.
    is_told = re.match(r"[`*]*+ +[a-z]", first)
    lead = f"{previous} {opening}"
    if not is_told and not _LABELS_WRONG.search(opening.strip() or previous):
        lead = ""
    is_question = own.startswith("?", len(first))
    return wishes if wishes or is_question or _COMPLAINT.search(" ".join([lead, *about_it])) else None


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
    match python_module(_as_python(written)):
        case ast.Module(body=[ast.Expr(node)]):
            with suppress(ValueError, TypeError):
                return None if "Ellipsis" in (value := repr(ast.literal_eval(node))) else value
    return None
