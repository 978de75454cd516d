"""Telling a random string from a name."""

import re

_SEPARATOR = re.compile(r"[-_./~]")
_PART = re.compile(r"[A-Z]?[a-z]++|[A-Z]+(?![a-z])|\d++")
_SPOKEN = re.compile(r"(?i)(?=[a-z]{3,19}$)[^aeiouy]{0,3}+(?:[aeiouy]{1,3}+[^aeiouy]{0,4}+)++")
_GROUPS = re.compile(r"(?i)(?=.*\d)(?:[a-z0-9]{4}(?:-[a-z0-9]{4}){3,}+|[a-z0-9]{5}(?:-[a-z0-9]{5}){3,}+)")
# In characters. Names have longer parts than this, and random strings shorter ones.
_MEAN_PART = 3.6


def is_random(text: str) -> bool:
    """A name is mostly words and short tags. A key keeps changing between letters, capitals and digits."""
    if _GROUPS.fullmatch(text):
        return True
    if not re.search(r"\d|[a-z][A-Z]", text):
        return False
    noise = sum(
        len(part)
        for segment in _SEPARATOR.split(text)
        if not _is_tag(segment)
        for part in _PART.findall(segment)
        if not _SPOKEN.fullmatch(part)
    )
    is_choppy = len(_PART.findall(text)) * _MEAN_PART > len(text)
    return noise / len(text) > (0.25 if is_choppy else 0.45)


def _is_tag(segment: str) -> bool:
    """Such as `v2`, `M2M`, `auth0` or `k8s`."""
    return (
        len(segment) <= 6
        and len(_PART.findall(segment)) <= 3
        and segment[1:] in (segment[1:].lower(), segment[1:].upper())
    )
