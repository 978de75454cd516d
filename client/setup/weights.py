"""Which of a repository's or a folder's files make up the model."""

import asyncio
import hashlib
import re
from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from shared.errors import InvalidInput

_BESIDE_SAFETENSORS = (
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "config.json",
    "generation_config.json",
    "merges.txt",
    "model.safetensors.index.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "vocab.json",
)
_PREFERRED_BUILDS = ("q4_k_m", "q8_0")
_PART = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
# What llama.cpp can make of safetensors without calibration data.
_QUANTISATION = re.compile(r"Q[458]_0|Q[45]_1|Q[2-6]_K(?:_[SML])?", re.I)


async def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return (await asyncio.to_thread(hashlib.file_digest, file, "sha256")).hexdigest()


def model_files(names: Iterable[str], source: str, build: str | None = None) -> list[str]:
    """`build` is a quantisation, such as Q4_K_M: of one GGUF file among several, or to be made of safetensors."""
    names = sorted(names)
    # By the name that each would have in one piece. A vision projector is no model.
    ggufs: dict[str, list[str]] = {}
    for name in sorted(names, key=len):
        if name.endswith(".gguf") and "mmproj" not in name:
            ggufs.setdefault(_PART.sub(".gguf", name), _parts(name))
    ggufs = {whole: parts for whole, parts in sorted(ggufs.items()) if set(parts) <= set(names)}
    for wanted in [_PART.sub(".gguf", build)] if build else _PREFERRED_BUILDS:
        ending = re.compile(rf"(^|[-._/]){re.escape(wanted)}(\.gguf)?$", re.IGNORECASE)
        if matches := list(filter(ending.search, ggufs)):
            return ggufs[min(matches, key=len)]
    weights = [name for name in names if fnmatch(name, "model*.safetensors") and "/" not in name]
    if weights and "config.json" in names and (not build or _QUANTISATION.fullmatch(build)):
        return weights + [name for name in names if name in _BESIDE_SAFETENSORS]
    if len(ggufs) == 1 and not build:
        return ggufs.popitem()[1]
    if ggufs:
        raise InvalidInput(f"Name one GGUF file of {source}. It has {', '.join(list(ggufs)[:12])}.")
    wanted = f"GGUF file for {build}" if build else "whole GGUF file, and no safetensors with a config.json"
    raise InvalidInput(f"{source} holds no {wanted}. Name another model.")


def local_files(path: Path) -> dict[str, Path]:
    """The model's files, by the names that a server is to know them by."""
    try:
        if path.is_dir():
            names = model_files((entry.name for entry in path.iterdir()), str(path))
            return {name: path / name for name in names}
        parts = {name: path.with_name(name) for name in _parts(path.name)}
        for part in parts.values():
            with part.open("rb") as file:
                if file.read(4) != b"GGUF":
                    raise InvalidInput(f"{part} is not a GGUF file. Name one, or a folder of safetensors.")
    except OSError as error:
        raise InvalidInput(
            f"Cannot read the model at {error.filename or path}: {error.strerror}. Check the setting."
        ) from error
    return parts if len(parts) > 1 else {"model.gguf": path}


def _parts(name: str) -> list[str]:
    if not (part := _PART.search(name)) or not int(part[2]):
        return [name]
    return [f"{name[: part.start()]}-{number:05}-of-{part[2]}.gguf" for number in range(1, int(part[2]) + 1)]
