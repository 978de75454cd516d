"""The coder's model on the built-in engine, loaded before any clock starts."""

from dataclasses import dataclass, field
from typing import Any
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

        async def post(url: str, **body: object) -> Any:
            answer = await http.post(
                url,
                json={"model": facts.name, **body},
                headers={"Authorization": f"Bearer {address.key}"},
                timeout=settings.first_token_timeout,
            )
            if answer.is_error:
                raise Unavailable(f"{facts.name} does not run: {answer.text}")
            return answer.json()

        port = urlsplit((await post(f"{address.url}/load"))["url"]).port
        # The engine may still be reading the prompt of a run that was stopped. This waits behind it.
        await post(f"http://127.0.0.1:{port}/v1/completions", prompt="A", max_tokens=1)
    return Served(facts.name, facts.context, port, address.key)
