"""Reading a reviewer's verdict."""

import re

_LEAD = re.compile(r"^\W*+(?:(?:overall|review|result|conclusion)[,:] *+)?")
_SUBJECT = r"(?:(?:i|we) |(?:this|it|(?:the|this) (?:code|change|patch|fix|work)) (?:is |was |still )?)?"
_END = r"\s*+(?:$|[.!,:;(\u2013\u2014-])"
_REJECTS = re.compile(
    rf"(?:.{{0,200}}\b(?=(?:i|we) ))?{_SUBJECT}"
    rf"(?:(?:must )?reject(?:ed)?(?: (?:it|this)(?: change| code)?)?(?:{_END}| because| due| for| as)"
    r"|(?:do not|not|cannot|can't|don't) (?:be |yet )?approved?\b|(?:dis|un)approved?(?! \w)\b"
    r"|(?:some )?changes (?:are )?(?:needed|requested|required)\b|(?:needs?|requests?) (?:changes|work)\b)"
)
_APPROVES = re.compile(rf"{_SUBJECT}(?:approved?|lgtm|accept(?:ed)?|looks good(?: to me)?){_END}")
_HEDGES = re.compile(r"\?|\b(?:but|if|once|unless|however|except|after|false|maybe)\b|: *+no\b(?! \w)")


def verdict(text: str) -> bool | None:
    """True for approval, False where changes are asked for, and None where it is not clear."""
    text = re.sub(r"[*#`\"{}>]", "", text.lower().replace("_", " "))
    stated = re.search(r"(?m)(?:^|[.,] )\W{0,8}(?:\w{1,12} )?(?:status|verdict|decision) *+:\s*+(.*)", text)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    headlines = [*([stated[1]] if stated else []), *lines[:1], *lines[-1:]]
    # A verdict opens its sentence. Further in, the same words describe what the code does.
    sentences = [re.split(r"(?<=[.!]) ++", _LEAD.sub("", line)) for line in headlines]
    if any(_REJECTS.match(sentence) for line in sentences for sentence in line):
        return False
    return any(_APPROVES.match(line[0]) and not _HEDGES.search(" ".join(line)) for line in sentences) or None


def without_verdict(text: str) -> str:
    """What an approving review goes on to say."""
    return re.sub(r"(?i)\A\W*approved\b[\s.:,*-]*", "", text).strip()
