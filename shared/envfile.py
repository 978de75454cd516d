"""Reading `.env`, which may hold other programs' settings beside ours."""

import io
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from shared.datafiles import read_text
from shared.errors import InvalidInput, nearest

_OURS = "HOMECREW"


def read_env_file(path: Path) -> dict[str, str | None]:
    if not path.is_file():
        return {}
    text = read_text(path)
    for entry in parse_stream(io.StringIO(text)):
        # dotenv skips such a line, and a skipped HOMECREW_TOKEN would leave the team open.
        if entry.error or (entry.key and re.search(r"[^\w.-]", entry.key)):
            blank_lines = entry.original.string.removesuffix(entry.original.string.lstrip()).count("\n")
            raise InvalidInput(
                f"{path}, line {entry.original.line + blank_lines}: write it as NAME=value, "
                "with any quotes closed, or start it with #."
            )
    return {name.upper(): value for name, value in dotenv_values(stream=io.StringIO(text)).items()}


def check_names(written: Mapping[str, Path], known: Collection[str]) -> None:
    """Refuse a name that is nearly one of the `known`. Any other belongs to another program."""
    for name, path in written.items():
        if name in known:
            continue
        # Ollama has settings of its own, and an agent's are spelt with and without AGENT_.
        fitting = (one for one in known if one.startswith("OLLAMA_") or not name.startswith("OLLAMA_"))
        short = {one.removeprefix("AGENT_"): one for one in fitting}
        if meant := nearest(name.removeprefix("AGENT_"), short, 0 if name.startswith(_OURS) else 0.9):
            raise InvalidInput(f"{path}: {name[:40]} is not a setting. Did you mean {short[meant]}=...?")
