"""Reaching every text that a message holds, not only its content."""

from collections.abc import Iterator
from typing import TypeVar

from pydantic import JsonValue

from shared.messages import Message, within_limit
from shared.moderation.secrets import mask

Kind = TypeVar("Kind", bound=Message)


def masked[Kind: Message](message: Kind) -> Kind:
    # A mask can be longer than its secret, and what is stored must be readable as a message again.
    content = within_limit(mask(message.content))
    return message.model_copy(update={"content": content, "metadata": masked_json(message.metadata)})


def masked_json(value: JsonValue, name: str = "") -> JsonValue:
    if isinstance(value, dict):
        return {mask(key): masked_json(inner, mask(key)) for key, inner in value.items()}
    if isinstance(value, list):
        return [masked_json(inner, name) for inner in value]
    # With its name, since some secrets are known only by that.
    return mask(f"{name}: {value}").removeprefix(f"{name}: ") if isinstance(value, str) else value


def labels(message: Message) -> str:
    """What a caller may write beside the content: names and metadata."""
    return "\n".join([message.sender, (message.cue and message.cue.to) or "", *_texts(message.metadata)])


def _texts(value: JsonValue) -> Iterator[str]:
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        for inner in value:
            yield from _texts(inner)
    elif isinstance(value, str):
        yield value
