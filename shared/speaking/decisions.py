"""Reading a yes or a no out of a model's words."""

import re
from typing import Literal

Decision = Literal["accept", "reject"]

_LEAD = r"\W*(?:(?:my |final )?(?:decision|verdict|status|answer|review)\W+(?:is\W+)?)?(?:(?:i|we)\s+)?"
_YES = r"accept(?:ed)?|approved?|agreed?|lgtm|looks good"
_NO = r"reject(?:ed)?|declined?|disagree|(?:(?<=i )|(?<=we ))object|needs?[ _](?:changes|work)|changes[ _]requested"
_NOT = r"(?:not|do not|don['\u2019]t|cannot|can['\u2019]t|will not|won['\u2019]t)[ _]"
_OPENING = re.compile(rf"{_LEAD}(?:(?P<no>{_NO}|{_NOT}(?:{_YES}))|(?:{_YES}))\b", re.I)
# "ACCEPT or REJECT", "Accept? No." and "Approved: false" open with a yes and are none.
_UNSURE = re.compile(r"\s*\?|\W*or\b|\W*(?:false|no\s*(?:[.,]|$))", re.I)


def read_decision(text: str) -> Decision | None:
    """The decision that the text opens with, or None where that is not plain."""
    if (opening := _OPENING.match(text[:200])) is None:
        return None
    rest = text[opening.end() : 400]
    following = _OPENING.match(rest)
    if _UNSURE.match(rest) or (following and bool(following["no"]) != bool(opening["no"])):
        return None
    return "reject" if opening["no"] else "accept"
