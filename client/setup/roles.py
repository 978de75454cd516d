"""Who needs a model on this machine."""

from dataclasses import dataclass

from shared.models.server import is_openai_compatible
from shared.personas import Persona, Team
from shared.settings import Settings


@dataclass(frozen=True)
class Role:
    id: str
    # Whose model server it uses.
    persona: Persona
    chosen: str | None
    own: str | None = None

    @property
    def server(self) -> str:
        return self.persona.server

    @property
    def on_ollama(self) -> bool:
        return not is_openai_compatible(self.server)


def roles_of(settings: Settings, team: Team) -> list[Role]:
    """The roles that run here. A persona with a `url` is set up where it runs."""
    roles = [Role(one.id, one, one.chosen_model, one.model) for one in team.everyone if not one.url]
    if settings.judge_model and not settings.judge_is_off and not team.manager.url:
        roles.append(Role("judge", team.manager, settings.judge_model))
    return roles
