"""Reading a yes or a no out of a model's words."""

import re
from typing import Literal

Decision = Literal["accept", "reject"]

_LEAD = r"\W*(?:(?:my |final )?(?:decision|verdict|status|answer|review)\W+(?:is\W+)?)?(?:(?:i|we)\s+)?"
_YES = r"accept(?:ed|s)?|approved?|agreed?|lgtm|looks good"
_NO = r"reject(?:ed|s)?|declined?|disagree|object|needs?[ _](?:changes|work)|changes[ _]requested"
_NOT = r"(?:not|do not|don['\u2019]t|cannot|can['\u2019]t|will not|won['\u2019]t)[ _]"
_OPENING = re.compile(rf"{_LEAD}(?:(?P<no>{_NO}|{_NOT}(?:{_YES}))|(?:{_YES}))\b", re.I)
# "ACCEPT or REJECT", "Accept? No." and "Approved: false" open with a yes and are none.
_HEDGE = re.compile(rf"\s*\?|\W*(?:or\W+)?(?:{_NO}|{_YES})\b|\W*(?:false|no\s*(?:[.,]|$))", re.I)


def read_decision(text: str) -> Decision | None:
    """The decision that the text opens with, or None where that is not plain."""
    opening = _OPENING.match(text[:200])
    if opening is None or _HEDGE.match(text[opening.end() : 400]):
        return None
    return "reject" if opening["no"] else "accept"
