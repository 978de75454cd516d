"""What CodeQualifier is asked during a review."""

from pathlib import Path

from pydantic import BaseModel

from shared.datafiles import load_toml


class Wording(BaseModel):
    read: str
    intent: str
    house_rules: str
    prove: str
    not_run: str


def load_wording() -> Wording:
    return load_toml(Wording, Path(__file__).with_name("prompts.toml"))
