"""Which of a repository's or a folder's files make up the model."""

import asyncio
import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from shared.errors import InvalidInput

_BESIDE_SAFETENSORS = (
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
)
_PREFERRED_BUILDS = ("q4_k_m", "q8_0")
# Ollama can import neither a vision projector alone nor a model that is split into parts.
_NOT_A_WHOLE_MODEL = re.compile(r"mmproj|-\d{5}-of-\d{5}\.gguf$")


@dataclass(frozen=True)
class Blob:
    path: Path
    sha256: str

    @classmethod
    async def of(cls, path: Path) -> Blob:
        with path.open("rb") as file:
            digest = await asyncio.to_thread(hashlib.file_digest, file, "sha256")
        return cls(path, digest.hexdigest())


def model_files(names: Iterable[str], source: str, build: str | None = None) -> list[str]:
    """`build` names one GGUF file among several by its quantisation, such as Q4_K_M."""
    names = sorted(names)
    ggufs = [name for name in names if name.endswith(".gguf") and not _NOT_A_WHOLE_MODEL.search(name)]
    for wanted in [build] if build else _PREFERRED_BUILDS:
        ending = re.compile(rf"(^|[-._/]){re.escape(wanted)}(\.gguf)?$", re.IGNORECASE)
        if matches := list(filter(ending.search, ggufs)):
            return [min(matches, key=len)]
    if not build:
        weights = [name for name in names if fnmatch(name, "model*.safetensors") and "/" not in name]
        if weights and "config.json" in names:
            return weights + [name for name in names if name in _BESIDE_SAFETENSORS]
        if len(ggufs) == 1:
            return ggufs
    if ggufs:
        raise InvalidInput(f"Name one GGUF file of {source}. It has {', '.join(ggufs[:12])}.")
    wanted = f"GGUF file for {build}" if build else "whole GGUF file, and no safetensors with a config.json"
    raise InvalidInput(f"{source} holds no {wanted}. Name another model.")


def local_files(path: Path) -> dict[str, Path]:
    """The files to import, by the names that Ollama is to know them by."""
    try:
        if path.is_dir():
            names = model_files((entry.name for entry in path.iterdir()), str(path))
            return {name: path / name for name in names}
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise InvalidInput(f"{path} is not a GGUF file. Name one, or a folder of safetensors.")
    except OSError as error:
        raise InvalidInput(
            f"Cannot read the model at {path}: {error.strerror}. Check the setting."
        ) from error
    return {"model.gguf": path}
