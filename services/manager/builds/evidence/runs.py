"""Finding the examples of what a whole program prints, in the forms that people write them."""

import re
import shlex
from contextlib import suppress

from pydantic import BaseModel

from services.manager.builds.evidence.examples import MOST_EXAMPLES, VERB, corrections

_COMMAND = r"(?:echo (?P<stdin>[^|`\n]++)\| *+)?(?:python3?|java) +(?P<entry>[\w./-]++)(?P<args>[^`\n]*+)"
_INPUT = r"(?i:\binput):? [`\"](?P<stdin>[^`\"\n]++)[`\"]"
_PRINTS = rf" *+,? *+(?:it |the program )?{VERB}(?:prints?|outputs?|gives?|shows?|[-=]>|\u2192)"
_LINES = r"(?P<output>(?>(?:(?![ \t]*+(?:\$ |```|(?i:input)\b))[ \t]*+\S.*+\n?)*))"
_OUTPUT = r":? *+[`\"](?P<output>[^`\"\n]++)[`\"]"
_FENCED = r":\s*+```\w*+\n(?P<output>[^`]++)```"
# With no fence, the lines under "prints:" may describe the output. One word, or a few with a number, do not.
_BARE_LINE = (
    r"[ \t]*+(?:[^\s`]++|(?!\d+[.)] |[-*] |.*\b(?:an?|the|each|of)\b)(?=.*\d).{1,40}(?<!\.))(?:\n|\Z)"
)
_BARE = rf": *+\n(?P<output>(?>(?:{_BARE_LINE})+))(?=\n|\Z)"
_PLACEHOLDER = re.compile(r"[A-Z_]+|[<\[].*")
_IN_TERMINAL = re.compile(rf"(?m)^[ \t]*+\$ {_COMMAND}\n{_LINES}")
_IN_PROSE = [
    re.compile(given + _PRINTS + shown)
    for given in (f"`{_COMMAND}`", _INPUT)
    for shown in (_OUTPUT, _FENCED, _BARE)
]


class Run(BaseModel):
    """What the whole program prints, given these arguments and this input.

    With no `output`, it only prepares the runs after it.
    """

    entry: str = ""
    args: list[str] = []
    stdin: str = ""
    output: str
    # It comes straight after the last one in a terminal, and so finds the files which that one left.
    follows: bool = False


def runs_in(request: str) -> list[Run]:
    matches = (found for form in (_IN_TERMINAL, *_IN_PROSE) for found in form.finditer(request))
    runs: list[Run] = []
    end = 0
    for found in sorted(matches, key=re.Match.start)[:MOST_EXAMPLES]:
        if run := _run(found.groupdict("") | {"output": _wanted(found)}):
            run.follows = bool(runs) and found.re is _IN_TERMINAL and found.start() == end
            runs.append(run)
            end = found.end()
    return runs if any(run.output for run in runs) else []


def _wanted(found: re.Match[str]) -> str:
    before, rest = (
        found.string[max(0, found.start() - 200) : found.start()],
        found.string[found.end() : found.end() + 400],
    )
    is_wish = re.search("should|must", found.string[found.start() : found.start("output")])
    if is_wish or (wishes := corrections(before, rest)) is None:
        return found["output"]
    quoted = (re.match(r'"?([^`"]++)[`"]|(-?\d++(?:\.\d++)?)$', wish) for wish in wishes)
    return next((one[1] or one[2] for one in quoted if one), "")


def _run(found: dict[str, str]) -> Run | None:
    with suppress(ValueError):  # An unclosed quote: not a command after all.
        args = shlex.split(found.get("args", ""))
        stdin = " ".join(shlex.split(found["stdin"])) if "entry" in found else found["stdin"]
        is_usage = not found["output"] and any(map(_PLACEHOLDER.fullmatch, args))
        if not (is_usage or {"<", ">", "|", "&&"} & set(args)):
            stdin = stdin and stdin.replace("\\n", "\n").removesuffix("\n") + "\n"
            return Run(entry=found.get("entry", ""), args=args, stdin=stdin, output=found["output"])
    return None
