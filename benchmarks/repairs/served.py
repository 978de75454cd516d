"""The coder's model on the built-in engine, loaded before any clock starts."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from services.manager.builds.crew import CRAFTER
from shared.errors import Unavailable
from shared.http import local_client
from shared.models.choice import RoleModel
from shared.models.engine import Engine, EngineAddress
from shared.personas import load_team
from shared.settings import Settings


@dataclass(frozen=True)
class Served:
    name: str
    context: int
    # On this machine's loopback.
    port: int
    key: str = field(repr=False)


async def loaded(settings: Settings) -> Served:
    if not (address := EngineAddress.read(settings)):
        raise Unavailable("The peers run on the built-in engine. Set HOMECREW_ENGINE=builtin.")
    coder = load_team(settings).agents[CRAFTER]
    async with local_client() as http:
        facts = await RoleModel(Engine(address, http, settings), coder.chosen_model, coder.model).facts()
        answer = await http.post(
            f"{address.url}/load",
            json={"model": facts.name},
            headers={"Authorization": f"Bearer {address.key}"},
            timeout=settings.first_token_timeout,
        )
    if answer.is_error:
        raise Unavailable(f"{facts.name} did not load: {answer.text}")
    return Served(facts.name, facts.context, urlsplit(answer.json()["url"]).port or 80, address.key)
