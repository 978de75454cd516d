"""What may never be written, in whichever form it came."""

import re
from collections import Counter

from services.manager.builds.edits.form import Refused
from services.manager.builds.repository.languages import is_prose
from shared.moderation.secrets import MASK

_ELISION = re.compile(
    r"""(?imx)^[ \t]*+(?:\.\.\.[ \t]*+)?(?:\#|//|\{?/\*|<!--)[ .…(\[]*+(?:the\ )?(?:
      (?:rest|remainder)\ (?:of\ (?:the\ |your\ )?(?:\w+\ )?
                              (?:code|file|class|methods|functions|implementation)
                           |(?:is\ )?(?:unchanged|the\ same|as\ before))
    | (?:other|existing|previous|remaining)\ (?:code|methods|functions|imports)[ ]*+(?:\.\.\.|here|$|\))
    | .{0,60}\b(?:code|methods|functions|file|class|else)\ (?:is\ |are\ |remains?\ |stays?\ )?
        (?:unchanged|the\ same\W*$|as\ before|omitted)
    | (?:unchanged|same\ as\ before)\W*$ )"""
)
_DOTS = re.compile(r"(?m)^[ \t]*+(?:(?:#|//) *+)?(?:\.\.\.|…)[ \t]*+$")
_MARKER = re.compile(r"(?m)^[ \t]*+(?:<{5,9}(?: .*| *SEARCH)?$|>{5,9}(?: \w.*|REPLACE)?$|@@ -\d.*@@)")
_DIVIDER = re.compile(r"(?m)^={7} *+$")


def refuse_elisions(path: str, before: str, text: str) -> None:
    # Dots alone are also the body of a stub, which takes nothing away.
    shrinks = len(text) < len(before) and not is_prose(path)
    if found := _new(_ELISION, before, text) or (shrinks and _new(_DOTS, before, text)):
        raise Refused(f"`{found}` leaves code out of {path}. Write every line of what you change.")


def check(path: str, before: str, after: str) -> None:
    if re.search("[\0\ud800-\udfff]", after):
        raise Refused(f"{path} would hold characters that are not text. Write it again without them.")
    if after.count(MASK) > before.count(MASK):
        raise Refused(
            f"{path} would hold {MASK}. Leave that line as it is, or read the value from the environment."
        )
    if found := _new(_MARKER, before, after) or (not is_prose(path) and _new(_DIVIDER, before, after)):
        raise Refused(f"The marker `{found}` would end up in {path}. Write the edit again, in one form only.")
    refuse_elisions(path, before, after)


def _new(pattern: re.Pattern[str], before: str, after: str) -> str:
    old, new = (Counter(found.strip() for found in pattern.findall(text)) for text in (before, after))
    return next(iter(new - old), "")[:80]
