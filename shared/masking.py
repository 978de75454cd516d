"""Applying the secret mask to everything that a message holds."""

from typing import TypeVar

from pydantic import JsonValue

from shared.messages import Message
from shared.moderation.secrets import mask

Kind = TypeVar("Kind", bound=Message)


def masked(message: Kind) -> Kind:
    metadata = {name: _masked(value) for name, value in message.metadata.items()}
    return message.model_copy(update={"content": mask(message.content), "metadata": metadata})


def _masked(value: JsonValue) -> JsonValue:
    if isinstance(value, dict):
        return {name: _masked(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return [_masked(inner) for inner in value]
    return mask(value) if isinstance(value, str) else value
