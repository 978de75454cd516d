"""What a request says that a page must have, and whether it has it."""

import re
from collections.abc import Iterator
from html import unescape
from pathlib import PurePosixPath

from services.manager.builds.assignment import Assignment
from services.manager.builds.toolchains.toolchain import Controls, Files

_NAME = r"[\"`\u201c]#?([^\"`\u201d\n]{1,40})[\"`\u201d]"
_NAMES = rf"(?P<names>{_NAME}(?:,? (?:and )?{_NAME}){{0,20}})"
_ELEMENT = (
    r"\b(?i:field|input|element|list|button|form|table|canvas|textarea|select|div|span|ul|ol|paragraph)s?"
)
_IDS = [
    re.compile(rf"(?:{_ELEMENT},? \(?(?:with |has |have )?(?:the |an )?(?i:ids?):? |\bid=){_NAMES}"),
    re.compile(rf"{_ELEMENT} (?P<names>`?#(?![a-f\d]{{3,8}}\b)([a-z][\w-]*+))"),
]
_BUTTONS = [
    re.compile(rf"{_NAMES} buttons?\b"),
    re.compile(rf"\bbuttons?(?::| called| labell?ed| named)? {_NAMES}"),
]
# What is clicked may be a button, or an entry in a list.
_CLICKED = [re.compile(rf"\b[Cc]lick(?:s|ing)?(?: on)? {_NAMES}")]
# A name near one of these may be ruled out, or only an illustration.
_NOT_WANTED = re.compile(r"(?i)\b(?:no|not|without|never|instead|like|such as|e\.g|or|optional)\b|n't")
_CLAUSE_END = re.compile(r"[\n;]|\. (?=[A-Z])")


def shortcomings(work: Assignment, files: Files, controls: Controls) -> list[str]:
    """Only for a new project: a request for a change may name a thing in order to be rid of it."""
    if work.sources(work.base):
        return []
    sources = work.sources(files)
    code = unescape("\n".join(text for path, text in sources.items() if not path.endswith(".css")))
    ids, buttons = (dict.fromkeys(_named(forms, work.request)) for forms in (_IDS, _BUTTONS))
    faults = [
        f"{work.toolchain.entry_point(files)} does not load {path}."
        for path in work.named_files
        if path in sources and not is_mentioned(path, sources)
    ]
    # An id with a number is often put together by a script.
    plain_ids = (name for name in ids if re.fullmatch(r"[a-z][a-zA-Z_-]*[a-z]", name) and name not in buttons)
    faults += [f'Nothing has the id "{name}".' for name in plain_ids if not _has_id(code, name)]
    words = [name for name in buttons if re.fullmatch(r"[A-Za-z][A-Za-z ]+", name)]
    faults += [f'There is no "{name}" button.' for name in words if not _has_button(code, controls, name)]
    # A page with no script may be meant only to be looked at.
    must_act = "<script" in code.lower() or "click" in work.request.lower()
    dead = {name.lower() for name in controls.dead if must_act}
    used = dict.fromkeys([*buttons, *_named(_CLICKED, work.request)])
    return faults + [f'No script listens to the "{name}" button.' for name in used if name.lower() in dead]


def is_mentioned(path: str, sources: dict[str, str]) -> bool:
    """Whether it is a page, or another file names it."""
    name = PurePosixPath(path).name
    return path.endswith(".html") or any(name in code for other, code in sources.items() if other != path)


def _has_button(code: str, controls: Controls, name: str) -> bool:
    """One that was seen, or else its words in the code, since a script may put a label together later."""
    was_seen = any(name.lower() in button.lower() for button in controls.buttons)
    first, *others = name.split()
    has_first = re.search(rf"(?<![\w.-])(?:{first}|{first.upper()}|{first.title()})\b", code)
    return was_seen or bool(has_first and all(word.lower() in code.lower() for word in others))


def _has_id(code: str, name: str) -> bool:
    return bool(re.search(rf"(?:\bid=|[\"'`]){name}(?![\w-])", code))


def _named(forms: list[re.Pattern[str]], request: str) -> Iterator[str]:
    for found in (found for form in forms for found in form.finditer(request)):
        before = _CLAUSE_END.split(request[max(0, found.start() - 60) : found.start()])[-1]
        after = _CLAUSE_END.split(request[found.end() : found.end() + 20])[0]
        if not _NOT_WANTED.search(f"{before} {after}"):
            yield from re.findall(_NAME, found["names"]) or [found[2]]
