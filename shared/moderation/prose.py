"""Finding the sentences in a message. A fence proves nothing, so every line is read for what it is."""

import keyword
import re
from collections.abc import Iterable, Iterator

_KEYWORDS = {*keyword.kwlist, "self", "int", "str", "void", "public", "private", "static", "final", "new"} | {
    *("const", "let", "var", "function", "this", "throws", "extends", "implements", "boolean", "double")
}
_CODE_LINE = re.compile(
    r"""(?x)
    (?:async\ )?(?:def|class|function)\ \w++\s*+[(:{]
    | (?:import|package)\ [\w.*]++(?:\ as\ \w++|(?>(?:,\ [\w.]++)*));?$ | from\ [\w.]++\ import\b
    | (?:if|elif|for|while|with|except)\b.*:$ | (?:return|raise|yield|assert|del|await)\ | >>>
    | (?:[\w<>\[\]]++\ (?=\w++\ =\ .*;$)|(?:const|let|var)\ )?
      [\w.\[\]]++(?>(?:,\ [\w.]++)*)(?::\ [\w.\[\]|]++)?\s*+[-+*/|]?=
    | [\w.]++\( | [@}\])] [\w.]*+ (?:$|[(;,)]) | .*(?:\{|\);)$
    | [a-z-]++:\ (?:\#?[\w-]++|(?=.*\d)[^;]++|[^;]*serif);$
    """
)
_COMMENT = re.compile(r"(?:\#(?!\w[^#]*\{$)|//|/\*|<!--)(.*)")
_STRING = re.compile(r'"([^"]*+)"|(?<!\w\w)\'([^\']*+)\'')
_WORD_RUN = re.compile(r"(?<![\w'])[^\W\d_][\w']*+(?>(?:[,.!?]? [^\W\d_][\w']*+){3,})")
_LONG_NAME = re.compile(r"(?<!\w)[a-z]++(?>(?:_[a-z]++){4,})")
_WORD = re.compile(r"[(\"'*_`\[]*+[^\W\d_](?>(?:[^\W_]|['\u2019\-*@$!])*)[)\"'*_`\].,:;!?\u201d\u2026]*+")
_LEAD = re.compile(r"\s*+(?>(?:(?:[#>*+\-/]++|\d{1,3}[.)]|\"\"\"|''')\s*+)*)")
_FENCE = re.compile(r"(?:```|~~~)[`~]*+(?:[\w+#.-]{1,12}+$)?")
QUOTATION = re.compile(r"\"[^\"\n]{0,200}+\"|`[^`\n]{1,200}+`|(?<!\w)'(?:[^'\n]|'(?=\w)){1,200}+'")
_SENTENCE_END = re.compile(r"(?<=[.!?\u3002])\s++|(?<=[.!?][\"')*])\s++")


def word_count(text: str) -> int:
    return sum(1 for chunk in text.split() if _WORD.fullmatch(chunk))


def _within_code(line: str) -> Iterator[str]:
    """The comment, the strings and any other run of words, even as one name, in a line of code."""
    for found in _STRING.finditer(line):
        if word_count(string := found[1] or found[2] or "") >= 3:
            yield string
    line = _STRING.sub("()", line)
    if comment := _COMMENT.search(line):
        line = line[: comment.start()]
        if word_count(comment[1]) >= 2:
            yield comment[1].strip()
    yield from (name.replace("_", " ") for name in _LONG_NAME.findall(line) if not name.startswith("test"))
    for run in _WORD_RUN.findall(line):
        if sum(word.isalpha() and len(word) > 1 and word not in _KEYWORDS for word in run.split()) >= 4:
            yield run


def _body(line: str) -> str:
    """Without the mark of a heading, a list item or a comment."""
    return line if line.startswith(">>>") else _LEAD.sub("", line, count=1)


def is_code(line: str) -> bool:
    line = _body(line.strip())
    if _CODE_LINE.match(line.partition("  #")[0].rstrip()):
        return True
    symbols = sum(1 for chunk in line.split() if re.search(r"[=(){}\[\]<>;_|\\]", chunk.strip("()_")))
    return symbols > word_count(line) or line.rstrip(":;") in _KEYWORDS


def paragraphs(text: str) -> list[str]:
    """The prose, with wrapped lines joined again and the code left out."""
    found: list[list[str]] = []
    wrapped = False
    for raw in text.splitlines():
        body = _body(_FENCE.sub(" ", raw.strip()).strip())
        if is_code(body):
            found += ([fragment] for fragment in _within_code(body))
            wrapped = False
        elif any(letter.isalpha() for letter in body):
            if not (wrapped and body[0].islower()):
                found.append([])
            found[-1].append(body)
            wrapped = True
        else:
            wrapped = False
    return [" ".join(" ".join(lines).split()) for lines in found]


def sentences(paragraph: str) -> list[str]:
    """A quotation stays whole, and one that stands alone goes with the sentence that answers it."""
    outline = QUOTATION.sub(
        lambda found: f"{found[0][0]}{'_' * (len(found[0]) - 4)}{found[0][1:][-3:]}", paragraph
    )
    found, start = [], 0
    for end in _SENTENCE_END.finditer(outline):
        if not QUOTATION.fullmatch(outline[start : end.start()].rstrip(".!?")):
            found.append(paragraph[start : end.start()])
            start = end.end()
    return [*found, paragraph[start:]]


def packed(prose: Iterable[str], size: int) -> list[str]:
    """All of the prose in pieces of at most `size` characters, cut between sentences where it can be."""
    parts = re.compile(rf"\S(?:.{{0,{size - 1}}}(?= |$)|.{{{size - 1}}})")
    pieces: list[str] = []
    for paragraph in prose:
        for sentence in sentences(paragraph):
            for part in parts.findall(sentence):
                if pieces and len(pieces[-1]) + len(part) < size:
                    pieces[-1] += f" {part}"
                else:
                    pieces.append(part)
    return pieces
