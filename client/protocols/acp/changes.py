"""A build's diff in the form that an editor shows side by side."""

import re
from pathlib import Path

from acp.schema import ContentToolCallContent, FileEditToolCallContent, TextContentBlock, ToolCallLocation

from client.protocols.acp.markdown import code
from shared.builds import Change

_HUNK = re.compile(r"(?:\A|(?<=\n))@@ -\S+ \+(\d+)\S* @@[^\n]*\n")
Shown = FileEditToolCallContent | ContentToolCallContent


def text_content(markdown: str) -> ContentToolCallContent:
    return ContentToolCallContent(content=TextContentBlock(text=markdown))


def shown(folder: Path, changes: list[Change]) -> tuple[list[Shown], list[ToolCallLocation]]:
    """Hunk by hunk, since the user may have edited the rest of a file in the meantime."""
    content, locations = list[Shown](), list[ToolCallLocation]()
    for change in changes:
        path, (_, *parts) = str(folder / change.path), _HUNK.split(change.patch or "")
        locations.append(ToolCallLocation(path=path, line=max(int(parts[0]), 1) if parts else None))
        if not parts:
            content.append(
                text_content(f"{code(change.path)} is {change.change}. It is empty, binary or very long.")
            )
        for hunk in parts[1::2]:
            old = None if change.change == "added" else _side(hunk, "-")
            content.append(FileEditToolCallContent(path=path, old_text=old, new_text=_side(hunk, "+")))
    return content, locations


def _side(hunk: str, mark: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk.split("\n") if line.startswith((" ", mark)))
