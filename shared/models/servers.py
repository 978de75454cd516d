"""Choosing the client for a persona's model server."""

import httpx

from shared.models.local import LocalModels
from shared.models.ollama import Ollama
from shared.models.openai import OpenAICompatible
from shared.models.server import ModelServer, is_openai_compatible
from shared.personas import Persona
from shared.settings import Settings


def server_for(persona: Persona, http: httpx.AsyncClient, settings: Settings) -> ModelServer:
    if is_openai_compatible(persona.server):
        return OpenAICompatible(persona.server, http, settings, persona.server_key)
    if persona.server == settings.ollama_url:
        return LocalModels(http, settings)
    return Ollama(persona.server, http, settings)
