"""Reading from an A2A message whether it asks an agent or orders a build.

The protocol has no field that picks a skill, and many clients can send nothing but text.
"""

import re
from typing import Any

from a2a.types import SendMessageRequest
from a2a.utils.errors import ContentTypeNotSupportedError
from google.protobuf.json_format import MessageToDict
from pydantic import ConfigDict

from services.manager.doors.wording import key_of, question, recipient_of
from shared.builds import Order
from shared.datafiles import validated
from shared.errors import InvalidInput
from shared.messages import Id, Message, Recipients, Wire
from shared.personas import MANAGER, Team

_ADDRESS = re.compile(r"@([\w,-]+?)[:,]?\s+")
_BUILD = re.compile(r"/build(?!\S)\s*(\S*)\s*")
# Metadata also carries what is meant for others, such as tracing.
_FROM_METADATA = ("skill", "agent", "project", "repo", "lang")


class _Context(Wire):
    context_id: Id | None = None


class _Asking(Wire):
    model_config = ConfigDict(extra="forbid")

    agent: Recipients = MANAGER


def wish_of(params: SendMessageRequest, team: Team) -> Message | Order:
    sent = params.message
    context = validated(_Context, {"contextId": sent.context_id or None}, "The message").context_id
    text, options = _read(params)
    if command := _BUILD.match(text):
        text, options = text[command.end() :], options | {"project": command[1]}
    skill = options.pop("skill", "build" if options.keys() & {"project", "repo"} else "ask")
    if skill == "build":
        # A2A gives the caller no way to answer a build's question.
        return validated(Order, {"request": text} | options | {"interactive": False}, "The build")
    if skill != "ask":
        raise InvalidInput("There is no such skill. Use ask or build.")
    if "agent" not in options and (address := _ADDRESS.match(text)):
        text, options["agent"] = text[address.end() :], address[1]
    recipient = recipient_of(team, validated(_Asking, options, "The question").agent)
    # Clients number their messages as they like, so only the very same one counts as sent again.
    return question(recipient, text, threadId=context, id=key_of(context, sent.message_id, recipient, text))


def _read(params: SendMessageRequest) -> tuple[str, dict[str, Any]]:
    metadata = MessageToDict(params.metadata) | MessageToDict(params.message.metadata)
    texts, options = [], {name: metadata[name] for name in _FROM_METADATA if name in metadata}
    for part in params.message.parts:
        if part.HasField("text"):
            texts.append(part.text)
        elif part.data.HasField("struct_value"):
            options |= MessageToDict(part.data)
        else:
            raise ContentTypeNotSupportedError("Send text, and any options as a data part that is an object.")
    return "\n".join(texts).strip(), options
