"""Finding the string literals and the data in a block of code.

It has to read fragments, and prose that a model wrote among them, so it goes by lines and uses no grammar.
"""

import re
from collections.abc import Container

from shared.moderation.blocks import Block
from shared.moderation.prose import is_code, word_count

_STRINGS = r"""
    | (?P<long>\"\"\"|'''|(?<!\w)r\#++\"|<<-?['\"]?[A-Z]{3,}+['\"]?{backtick})
    | \"(?P<double>(?:[^\"\\]|\\.?)*+)\"?
    | (?<![\w\\])[rbfutRBF]{0,2}'(?P<single>(?:[^'\\]|\\.)*+)'(?!\w)
"""
_REGEX = r"| (?:(?<=[=(,:\[!])|(?<=[=(,:&|n]\ ))/(?P<regex>(?![*/\ ])(?:[^/\\]|\\.){1,2000}+)/"
_HASH, _SLASH = r"(?<![\w$])\#", r"(?<!:)//|/\*|^\s*+\*\ |(?<!\S)--\ "
_TOKENS = {
    kind: re.compile(f"(?x)(?P<comment>{comment}){_STRINGS.replace('{backtick}', backtick)}{more}")
    for kind, comment, backtick, more in (
        ("hash", _HASH, "", ""),
        ("slash", _SLASH, "|`", _REGEX),
        ("unknown", rf"{_HASH}(?![\[!])|{_SLASH}", r"|(?:(?<=[=(,+])|(?<=[=,+:]\ )|(?<=return\ ))`", _REGEX),
    )
}
_COMMENTS = re.compile(r"(?s)<!--.*?(?:-->|\Z)|/\*.*?(?:\*/|\Z)|(?<!\S)//[^\n]*+")
_ELEMENT_TEXT = re.compile(r"(?<=[\w\"'}]>)(?:[^<>;=/#]|&\w{2,6};)++(?=</\w)")
_INLINE_CODE = re.compile(r"`([^`]++)`")
_DATA_COMMENT = re.compile(r"(?<!\S)#.*")
_EXPECTS_VALUE = re.compile(r"(?:[=(\[{,+\\%]|\breturn|\"\":|\bcat\b.*) ?[rbfuRBF]{0,2}$")
_USED = re.compile(r'(?:[=(\[{,:+|]|\breturn|\bin|\bcase) ?[a-zA-Z]{0,2}""|""[:,]')
_ENTRY = re.compile(r"\s*+(?:- )?[^\s.!?]++(?: [^\s.!?]++)?\s*+|[^\s,]++(?:, ?[^\s,]++){2,}+,?")
_FEWEST_ENTRIES = 3


def without_literals(block: Block, known: Container[str], held: list[str]) -> str:
    """What is left of a block once its literals, and the lines of code that are `known`, have gone to `held`."""
    if block.kind == "old" or (block.kind == "unknown" and _is_word_list(block.text)):
        held.append(block.text)
        return ""
    if block.kind == "data":
        held.append(block.text)
        own = _DATA_COMMENT.findall(block.text)
    elif block.kind == "markup" and "<" in block.text:
        held.append(block.text)
        own = [block.text.partition("<")[0], *_COMMENTS.findall(block.text), block.text.rpartition(">")[2]]
    else:
        return _Reader(block, known, held).rest()
    return "\n".join(line for part in own for line in part.split("\n") if line.strip() not in known)


def _is_word_list(text: str) -> bool:
    lines = [line for line in text.split("\n") if line.strip()]
    is_long = len(lines) + text.count(",") >= _FEWEST_ENTRIES
    return is_long and all(
        _ENTRY.fullmatch(line) and not is_code(line) and line[0] not in "#/" for line in lines
    )


class _Reader:
    def __init__(self, block: Block, known: Container[str], held: list[str]) -> None:
        self._kind, self._known, self._held = block.kind, known, held
        self._is_program = block.kind in ("hash", "slash")
        self._tokens = _TOKENS.get(block.kind, _TOKENS["unknown"])
        text = block.text if block.kind in ("text", "hash") else _ELEMENT_TEXT.sub(self._hold, block.text)
        self._lines = text.split("\n")[::-1]
        # The last line of code, unless prose has come since.
        self._before = ""

    def rest(self) -> str:
        own = []
        while self._lines:
            own.append(self._read(self._lines.pop()))
        return "\n".join(own)

    def _hold(self, found: re.Match[str]) -> str:
        self._held.append(found[0])
        return ""

    def _read(self, line: str) -> str:
        code: list[str] = []
        strings: list[str] = []
        whole, comment, at, is_sure = line, "", 0, False
        while token := self._tokens.search(line, at):
            code.append(line[at : token.start()])
            if token.lastgroup == "comment":
                comment, at = line[token.start() :], len(line)
                break
            if token.lastgroup != "long":
                strings.append(token[token.lastgroup or 0])
                at = token.end()
            elif self._is_value(code):
                string, line = self._through(token[0], line[token.end() :])
                strings.append(string)
                at, is_sure = 0, True
            elif len(code) == 1 and not code[0].strip(" \trR"):
                return self._docstring(token[0], line[token.end() :])
            else:
                code[-1] += token[0]
                at = token.end()
                continue
            code.append('""')
        bare = "".join([*code, line[at:]])
        if not (is_sure or self._is_code(bare)):
            self._before = "" if bare.strip() else self._before
            return "" if self._is_known(whole) else _INLINE_CODE.sub(self._inline, whole)
        self._before = bare.strip() or self._before
        self._held += strings
        return bare if self._is_known(whole) else f"{bare}  {comment}".rstrip()

    def _is_known(self, line: str) -> bool:
        return self._kind != "text" and line.strip() in self._known

    def _is_value(self, code: list[str]) -> bool:
        """Whether a string of several lines that begins here is used, unlike a docstring."""
        lead = "".join(code[-3:])[-200:].lstrip()
        if not lead.strip("rbfRBF"):
            return self._kind == "slash" or bool(_EXPECTS_VALUE.search(self._before[-200:]))
        return self._is_program or (bool(_EXPECTS_VALUE.search(lead)) and is_code(f'{lead}""'))

    def _is_code(self, bare: str) -> bool:
        if not bare.strip():
            return False
        if bare.strip() == '""':
            return bool(self._before) or (self._kind != "text" and bare[0].isspace())
        is_item = word_count(bare) <= 1 and bool(self._before or (self._kind != "text" and "," in bare))
        return (
            self._is_program or is_item or (is_code(bare) and ('""' not in bare or bool(_USED.search(bare))))
        )

    def _through(self, opener: str, line: str) -> tuple[str, str]:
        """A string of several lines, and what follows it on its last."""
        if opener.startswith("<<"):
            closer = rf"^\s*+{opener.strip('<-\'"')}$"
        else:
            closer = '"' + "#" * opener.count("#") if opener[0] == "r" else rf"(?<!\\){opener}"
        lines = []
        while not (end := re.search(closer, line)) and self._lines:
            lines.append(line)
            line = self._lines.pop()
        return "\n".join([*lines, line[: end.start() if end else None]]), line[end.end() :] if end else ""

    def _docstring(self, opener: str, line: str) -> str:
        """It is the author's, but for the examples in it."""
        text, after = self._through(opener, line)
        lines = [one for one in text.split("\n") if not self._is_known(one)]
        if len(lines) == 1 and self._is_known(f"{opener}{line}"):
            return after
        # Without its long quotes, or docstrings could nest without end.
        inner = re.sub(r"\"\"\"|'''|r#++\"|<<|`", " ", "\n".join(lines))
        return f"{_Reader(Block('text', inner), (), self._held).rest()}\n{after}"

    def _inline(self, code: re.Match[str]) -> str:
        return f"`{_Reader(Block('text', code[1]), (), self._held).rest()}`"
