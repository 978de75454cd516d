"""Reading what the user has typed in the editor."""

import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from acp.schema import EmbeddedResourceContentBlock, ResourceContentBlock, TextContentBlock

from shared.errors import InvalidInput

_COMMAND = re.compile(r"/(\w+)(?:\s+|$)")


def read_prompt(blocks: Sequence[object], folder: Path) -> tuple[str | None, str]:
    """Its slash command, if it has one, and the rest."""
    text = ""
    for part in (_text_of(block, folder) for block in blocks):
        text += part if not text or text[-1].isspace() or re.match(r"[\s.,:;?!)]", part) else f" {part}"
    command = _COMMAND.match(text := text.strip())
    return (command[1].lower(), text[command.end() :]) if command else (None, text)


def _text_of(block: object, folder: Path) -> str:
    if isinstance(block, TextContentBlock):
        return block.text
    if not isinstance(block, ResourceContentBlock | EmbeddedResourceContentBlock):
        raise InvalidInput("The team reads text only. Send the request without pictures or sound.")
    # Only its name, since the team reads files from its copy, which holds none that are private.
    uri = block.uri if isinstance(block, ResourceContentBlock) else block.resource.uri
    if not (file := re.fullmatch(r"file://[^/]*(/[^?#]*)(?:\?[^#]*)?(?:#L(\d+)\D*(\d*))?.*", uri, re.DOTALL)):
        return uri
    path = Path(unquote(file[1]))
    name = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
    return f"{name} (lines {file[2]} to {file[3] or file[2]})" if file[2] else name
