"""Choosing the client for a persona's model server."""

import httpx

from shared.models.ollama import Ollama
from shared.personas import Persona
from shared.settings import Settings


def server_for(persona: Persona, http: httpx.AsyncClient, settings: Settings) -> Ollama:
    return Ollama(persona.server, http, settings)
