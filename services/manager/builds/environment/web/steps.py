"""Tests for a page, as plain text: one step a line, which a person and a small model can both write."""

import re
from typing import Literal

from pydantic import BaseModel

Action = Literal[
    "type", "click", "check", "uncheck", "select", "press", "see", "not see", "count", "reload", "wait"
]
LONGEST_LINE = 1000
LONGEST_WAIT = 10

GUIDE = """test: NAME
type "TEXT" into "FIELD"
click "BUTTON"
click "BUTTON" in "ROW"
check "CHECKBOX"
select "OPTION" in "LIST"
press "Enter"
see "TEXT"
see "TEXT" in "PLACE"
not see "TEXT"
count 2 "SELECTOR"
reload"""

# Patterns are matched against the line with each quoted part replaced by @.
_PLACE = r"(?: (?:in|into|on|for|from|of|within|inside|next to|beside) @)"
FORMS: dict[str, tuple[Action, tuple[str, ...]]] = {
    rf"(?:type|enter|write) @{_PLACE}?": ("type", ("text", "target")),
    r"fill(?: in)? @ with @": ("type", ("target", "text")),
    rf"(?:click|tap)(?: on)? @{_PLACE}?": ("click", ("target", "within")),
    rf"(?:check|tick) @{_PLACE}?": ("check", ("target", "within")),
    rf"(?:uncheck|untick) @{_PLACE}?": ("uncheck", ("target", "within")),
    rf"(?:select|choose) @{_PLACE}": ("select", ("text", "target")),
    rf"press @{_PLACE}?": ("press", ("text", "target")),
    rf"(?:should )?(?:see|expect) @{_PLACE}?": ("see", ("text", "target")),
    rf"(?:(?:should |do )?not|don't) see @{_PLACE}?": ("not see", ("text", "target")),
    r"count (\d{1,6}) @": ("count", ("target",)),
    r"(?:reload|refresh)(?: page)?": ("reload", ()),
    r"wait(?: for)? (\d{1,6}(?:\.\d+)?)(?: ?s| seconds?)?": ("wait", ()),
}
QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"|“([^”]*)”|(?<!\w)\'([^\']*)\'|`([^`]*)`')
FILLER = re.compile(r"\b(?:the|button|field|input|box|checkbox|link|key|text|i|then|and)\b")
LIST_MARK = re.compile(r"^(?:[-*]|\d+[.)]) +")
HEADING = re.compile(r"test\b[ \d]*:?(.*)", re.IGNORECASE)
REMARK = re.compile(r"(?<=[\"”'`]) +(?:\([^\"“]*\)|(?:#|//) [^\"“]*)$")
BARE = re.compile(
    r"(click|press|type|see|not see|check|uncheck) +([^\"“'`]+?)( in(?:to)? .+)?", re.IGNORECASE
)
BARE_TARGET = re.compile(r"( in(?:to)? )([\w#.-]*\w)$")


class Step(BaseModel):
    line: int
    source: str
    action: Action
    text: str = ""
    target: str = ""
    within: str = ""
    number: float = 0


class Scenario(BaseModel):
    name: str
    steps: list[Step] = []
    # Why it cannot be run.
    problem: str = ""

    @property
    def checks_something(self) -> bool:
        return any(
            step.action == "count" or (step.action in ("see", "not see") and step.text.strip())
            for step in self.steps
        )


def parse_steps(text: str, name: str) -> list[Scenario]:
    """Steps before the first `test:` line form a scenario called `name`."""
    scenarios = [Scenario(name=name)]
    for number, raw in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        line = LIST_MARK.sub("", raw.strip())
        if not line or line.startswith(("#", "//")):
            continue
        if heading := HEADING.fullmatch(line):
            scenarios.append(Scenario(name=heading[1].strip(" \"':") or f"line {number}"))
        elif len(line) <= LONGEST_LINE and (step := _step(line, number)):
            scenarios[-1].steps.append(step)
        elif not scenarios[-1].problem:
            scenarios[-1].problem = (
                f"line {number}: {line[:80]}\nThis is not a step. Steps look like: "
                f'type "TEXT" into "FIELD", click "BUTTON", see "TEXT", not see "TEXT", reload, '
                f"wait 1 (at most {LONGEST_WAIT} seconds)."
            )
    return scenarios if scenarios[0].steps or scenarios[0].problem else scenarios[1:]


def _step(line: str, number: int) -> Step | None:
    quoted = REMARK.sub("", line)
    if bare := BARE.fullmatch(quoted):
        quoted = f'{bare[1]} "{bare[2]}"{bare[3] or ""}'
    quoted = BARE_TARGET.sub(r'\1"\2"', quoted)
    parts = [re.sub(r'\\(["\\])', r"\1", found[found.lastindex or 0]) for found in QUOTED.finditer(quoted)]
    shape = " ".join(FILLER.sub("", QUOTED.sub(" @ ", quoted).lower()).rstrip(".; ").split())
    if shape.count("@") != len(parts):
        return None
    for pattern, (action, fields) in FORMS.items():
        if found := re.fullmatch(pattern, shape):
            values = dict(zip(fields, parts, strict=False))
            amount = float(found[1]) if found.groups() else 0
            if action == "wait" and amount > LONGEST_WAIT:
                return None
            return Step(line=number, source=line, action=action, number=amount, **values)
    return None
