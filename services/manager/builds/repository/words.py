"""The telling words of a request, a test or a piece of code, for finding what belongs together."""

import re

_IDENTIFIER = re.compile(r"[^\W\d]\w++")
_PART = re.compile(r"[^\W\d_A-Z]++|[A-Z][^\W\d_A-Z]++|[A-Z]+(?![a-z])")
LITERAL = r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|(?<![\w.])-?\d[\d.]*+(?!\w))"""
_PROSE = re.compile(r'(?s:""".*?""")|(?<!\S)(?:#|//) .*')
_COMMON = frozenset(
    """
    the and for not with that this from into when then than but are was has have its also should must can does
    all any each only now use new add make fix bug test tests pass passe fail failing failed error assert assertion
    equal equals expect expected actual got want file function method code return returns def class self cls import
    true false none null nil let var const func public private static final void int str string else elif while
    raise raises throw throws try except catch mut pub src lib main java
    """.split()  # noqa: SIM905
)


def identifiers(text: str) -> set[str]:
    return set(_IDENTIFIER.findall(text)) - _COMMON | set(re.findall(r"(\w++)\(", text))


def words(text: str) -> set[str]:
    """In lower case, with names such as `parseDate` and `parse_dates` taken apart."""
    parts = {part.lower() for part in _PART.findall(text)} - _COMMON
    return {part.removesuffix("s") if len(part) > 3 else part for part in parts if len(part) > 2} - _COMMON


def literals(code: str) -> list[str]:
    """Its numbers, and its strings without their quotes."""
    found = re.findall(LITERAL, _PROSE.sub("", code))
    return list(dict.fromkeys(one[1:-1] if one[0] in "\"'" else one for one in found))


def spoken_words(code: str) -> list[str]:
    """The words in its strings, which a table may have as keys."""
    return list(dict.fromkeys(re.findall(r"[^\W\d]\w{2,}", " ".join(literals(code)))))


def stem_of(path: str) -> str:
    """The same for a file and for its tests."""
    name = path.rpartition("/")[2].partition(".")[0].lower()
    return name.replace("tests", "").replace("test", "").strip("_-")
