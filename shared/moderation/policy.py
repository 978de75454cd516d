"""What the operator wants moderated: `policy.toml` in the home folder, where every key is optional."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from shared.datafiles import load_toml
from shared.errors import InvalidInput, NotFound
from shared.moderation.verdict import Category, Verdict, blocked, doubted
from shared.personas import load_team
from shared.settings import Settings
from shared.spellings import ANY_CASE

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"[^\W_]")]
Score = Annotated[float, Field(gt=0, le=1, strict=True)]
Limit = Annotated[int, Field(ge=1, strict=True)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Words(_Section):
    block: list[Phrase] = []
    allow: list[Phrase] = []


class Thresholds(_Section):
    classifier_flag: Score = 0.8
    classifier_review: Score = 0.5
    judge_flag: Score = 0.9

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.classifier_review > self.classifier_flag:
            raise ValueError("classifier_review must not be above classifier_flag")
        return self


class Strikes(_Section):
    limit: Limit | None = None
    agents: dict[str, Limit] = {}


class Policy(_Section):
    words: Words = Words()
    categories: dict[
        Annotated[Category, ANY_CASE], Annotated[Literal["block", "review", "allow"], ANY_CASE]
    ] = {}
    thresholds: Thresholds = Thresholds()
    strikes: Strikes = Strikes()

    def strike_limit(self, agent_id: str, default: int) -> int:
        return self.strikes.agents.get(agent_id) or self.strikes.limit or default

    def verdict(self, layer: str, category: Category, score: float | None, *, sure: bool = True) -> Verdict:
        """What this policy makes of a layer's finding."""
        action = self.categories.get(category, "block")
        if action == "allow":
            return Verdict()
        return (blocked if sure and action == "block" else doubted)(layer, category, score)


def load_policy(settings: Settings) -> Policy:
    path = settings.home / "policy.toml"
    policy = load_toml(Policy, path) if path.exists() else Policy()
    limits = {}
    for name, limit in policy.strikes.agents.items():
        try:
            limits[load_team(settings).member(name).id] = limit
        except NotFound as error:
            raise InvalidInput(f"{path}: strikes.agents.{name[:40]}: {error}") from None
    return policy.model_copy(update={"strikes": Strikes(limit=policy.strikes.limit, agents=limits)})
