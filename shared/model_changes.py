"""Changing a member's model, as the manager and the command line both see it."""

from typing import Annotated

from pydantic import ConfigDict, Field, StringConstraints

from shared.messages import Wire
from shared.personas import TEAM


class ModelChoice(Wire):
    model_config = ConfigDict(extra="forbid")

    # Left out, they go back to what the settings give.
    model: Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^\P{Cc}{1,500}$")] | None = None
    # One member, several with commas between them, or `team` for all, the Overseer included.
    members: str = Field(TEAM, max_length=500)
    # Fetch it if it is not installed.
    download: bool = False


class Progress(Wire):
    """What a download is doing. `done` and `total` count the bytes of its present part."""

    text: str = ""
    done: int = 0
    total: int = 0
    error: str | None = None


class Download(Progress):
    model: str


class MemberModels(Wire):
    picked: str | None = None
    # The chat models on its server, or why they are not known.
    installed: list[str] = Field(default_factory=list)
    error: str | None = None


class Models(Wire):
    # Those whose model can be changed from here.
    members: dict[str, MemberModels]
    # One that is under way, or the last if it failed.
    download: Download | None = None
