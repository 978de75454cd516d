"""What moderation decided about one text."""

from typing import Literal

from pydantic import BaseModel, Field
from pydantic.json_schema import SkipJsonSchema

from shared.models.chat import Prompt

Category = Literal["profanity", "abuse", "hate", "sexual", "violence", "self-harm", "dangerous", "harm"]

HELD = "It is text that a program holds."
MENTIONED = "It is only mentioned."

_LAYERS = {"wordlist": "The word list", "classifier": "The classifier", "judge": "The judge"}
_FINDINGS: dict[Category, str] = {
    "profanity": "profanity",
    "abuse": "abusive language",
    "hate": "a slur or hate against a group",
    "sexual": "sexually explicit language",
    "violence": "a threat or a call to violence",
    "self-harm": "encouragement of self-harm",
    "dangerous": "dangerous instructions",
    "harm": "harmful content",
}


class SideCall(BaseModel):
    """A model call that is about a message, and gives none."""

    purpose: Literal["judge", "summary"]
    prompt: Prompt
    answer: str


class Verdict(BaseModel):
    """`Verdict()` is clean."""

    # Block the text.
    flagged: bool = False
    # Flagged with confidence and in the author's own words, so an agent earns a warning.
    strike: bool = False
    # Let through, but marked for the operator.
    review: bool = False
    layer: str | None = None
    category: str | None = None
    score: float | None = None
    # Sent to callers, so it never holds any of the judged text.
    reason: str | None = None
    # Each layer that should have run and could not, with the cause.
    skipped: dict[str, str] = {}
    # What set it off, and what the judge was asked. Both hold judged text, so neither is ever sent along.
    passage: SkipJsonSchema[str | None] = Field(None, exclude=True)
    calls: SkipJsonSchema[list[SideCall]] = Field([], exclude=True)

    def about(self, passage: str) -> Verdict:
        return self.model_copy(update={"passage": passage}) if self.flagged or self.review else self

    def severity(self) -> tuple[bool, bool, bool, float]:
        return self.strike, self.flagged, self.review, self.score or 0


def blocked(layer: str, category: Category, score: float | None) -> Verdict:
    reason = f"{_LAYERS[layer]} found {_FINDINGS[category]}."
    return Verdict(flagged=True, strike=True, layer=layer, category=category, score=score, reason=reason)


def doubted(layer: str, category: Category, score: float | None) -> Verdict:
    reason = f"{_LAYERS[layer]} suspects {_FINDINGS[category]}."
    return Verdict(review=True, layer=layer, category=category, score=score, reason=reason)


def excused(verdict: Verdict) -> Verdict:
    """Still blocked, but the author only repeated what it was given."""
    return verdict.model_copy(update={"strike": False, "reason": f"{verdict.reason} It was only quoted."})


def tolerated(verdict: Verdict, cause: str) -> Verdict:
    """Let through for that cause, and marked for the operator."""
    change = {"flagged": False, "strike": False, "review": True, "reason": f"{verdict.reason} {cause}"}
    return verdict.model_copy(update=change) if verdict.flagged else verdict


def repeated(verdict: Verdict) -> Verdict:
    """Still blocked, but an earlier try at the same step has earned the strike."""
    return verdict.model_copy(update={"strike": False})


def forgiven(verdict: Verdict) -> Verdict:
    """Still blocked, but the operator has called a flag of the same text wrong."""
    reason = f"{verdict.reason} A flag of the same text was overturned."
    return verdict.model_copy(update={"strike": False, "reason": reason})
