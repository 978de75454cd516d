"""Reading `.env`, which may hold other programs' settings beside ours."""

import io
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from dotenv import dotenv_values
from dotenv.parser import Binding, parse_stream
from dotenv.variables import Variable, parse_variables

from shared.datafiles import read_text
from shared.errors import InvalidInput, nearest

_OURS = "HOMECREW"


def read_env_file(path: Path) -> dict[str, str | None]:
    # A folder of that name is a virtual environment. A pipe, or a link whose file is gone, is meant for us.
    if path.is_dir() or not os.path.lexists(path):
        return {}
    text = read_text(path)
    defined = set(os.environ)
    for entry in parse_stream(io.StringIO(text)):
        if fault := _fault_in(entry, defined):
            blank_lines = entry.original.string.removesuffix(entry.original.string.lstrip()).count("\n")
            raise InvalidInput(f"{path}, line {entry.original.line + blank_lines}: {fault}")
        defined.add(entry.key or "")
    return {name.upper(): value for name, value in dotenv_values(stream=io.StringIO(text)).items()}


def _fault_in(entry: Binding, defined: Collection[str]) -> str | None:
    """dotenv passes over these, and a HOMECREW_TOKEN that is skipped or comes out empty leaves the team open."""
    if entry.error or (entry.key and (entry.value is None or re.search(r"[^\w.-]", entry.key))):
        return "write it as NAME=value, with any quotes closed, or start it with #."
    if entry.key and entry.value and entry.key.upper().startswith(_OURS):
        for part in parse_variables(entry.value):
            if isinstance(part, Variable) and part.default is None and part.name not in defined:
                return "it uses a ${variable} that is not set. Set that, or write the value out."
    return None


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
