"""The built-in engine's models: a folder of GGUF files for each, in the cache."""

import shutil
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from client.engine.gguf import metadata
from shared.errors import InvalidInput


class Store:
    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._folder = cache / "gguf"

    def models(self) -> dict[str, list[Path]]:
        """Each one's parts, in order. One whose linked file is gone is left out."""
        found = {unquote(one.name): sorted(one.glob("*.gguf")) for one in sorted(self._folder.glob("[!.]*"))}
        return {name: parts for name, parts in found.items() if parts and all(map(Path.exists, parts))}

    def add(self, name: str, files: Mapping[str, Path], source: str) -> None:
        """What Homecrew downloaded or converted is moved here. The user's own files are only linked."""
        if not metadata(files[min(files)]).get("tokenizer.chat_template"):
            raise InvalidInput(
                f"{source} has no chat template, and would talk nonsense without one. Name an instruct model."
            )
        unfinished, folder = self._folder / ".unfinished", self._folder / quote(name, safe="")
        shutil.rmtree(unfinished, ignore_errors=True)
        unfinished.mkdir(parents=True)
        for file_name, path in files.items():
            # llama.cpp finds the other parts of a split model by their names.
            place = unfinished / PurePosixPath(file_name).name
            if path.is_relative_to(self._cache / "downloads"):
                path.move(place)
            else:
                place.symlink_to(path)
        shutil.rmtree(folder, ignore_errors=True)
        unfinished.rename(folder)
