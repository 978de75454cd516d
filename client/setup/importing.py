"""Importing GGUF files into Ollama over HTTP, which works for a server on another machine too."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

import httpx

from client.engine.gguf import metadata
from client.setup.progress import Reporter
from client.setup.templates import Imported, chat_format
from client.setup.weights import sha256_of
from shared.errors import Failed, HomecrewError, InvalidInput
from shared.http import error_text
from shared.models.ollama import Ollama
from shared.models.sources import Source
from shared.settings import Settings

# A model takes its real name only once it has a chat template.
STAGING = "homecrew/unfinished-import:latest"
# Ollama says nothing while it checks a large model.
PATIENCE_SECONDS = 3600
# From this version on, Ollama runs a GGUF file's own chat template, and takes a model that is split into parts.
_RUNS_LLAMA_SERVER = (0, 30)
_PIECE_BYTES = 2**22


class Importer:
    def __init__(self, url: str, http: httpx.AsyncClient, settings: Settings, reporter: Reporter) -> None:
        self._ollama = Ollama(url, http, settings.model_copy(update={"silence_timeout": PATIENCE_SECONDS}))
        self._http = http
        self._reporter = reporter

    async def add(self, source: Source, files: dict[str, Path]) -> None:
        try:
            with self._reporter.working(f"Importing {source.location} into Ollama."):
                await self._add(source, files)
        except httpx.HTTPError as error:
            raise Failed(
                f"Ollama at {self._ollama.url} broke off the import of {source.location}. "
                "Check the free space in its models folder, and run this again."
            ) from error
        finally:
            await self.clear_staging()

    async def clear_staging(self) -> None:
        with suppress(httpx.HTTPError):
            url = f"{self._ollama.url}/api/delete"
            await self._http.request("DELETE", url, json={"model": STAGING}, timeout=10)

    async def _add(self, source: Source, files: dict[str, Path]) -> None:
        is_recent = await self._version() >= _RUNS_LLAMA_SERVER
        if len(files) > 1 and not is_recent:
            raise InvalidInput(
                f"{source.location} is split into parts, which this Ollama cannot import. "
                "Install the latest from ollama.com/download, or set HOMECREW_ENGINE=builtin."
            )
        digests = {name: f"sha256:{await sha256_of(path)}" for name, path in files.items()}
        for name, digest in digests.items():
            path = f"/api/blobs/{digest}"
            if (await self._http.head(self._ollama.url + path, timeout=PATIENCE_SECONDS)).is_error:
                await self._post(path, content=_pieces(files[name]))
        own_template = ""
        with suppress(InvalidInput):  # Ollama says what is wrong with the file.
            own_template = metadata(files[min(files)]).get("tokenizer.chat_template") or ""
        if is_recent and own_template:
            await self._create(source, {"model": source.name, "files": digests})
            return
        await self._create(source, {"model": STAGING, "files": digests})
        shown = await self._post("/api/show", json={"model": STAGING, "verbose": True})
        form = chat_format(Imported.model_validate_json(shown.content), source.location, own_template)
        await self._create(source, {"model": source.name, "from": STAGING} | form)

    async def _version(self) -> tuple[int, ...]:
        answer = await self._http.get(f"{self._ollama.url}/api/version", timeout=10)
        found = re.search(r'"version": ?"(\d+)\.(\d+)', answer.text)
        return tuple(map(int, found.groups())) if found else ()

    async def _post(self, path: str, **body: Any) -> httpx.Response:
        response = await self._http.post(self._ollama.url + path, timeout=PATIENCE_SECONDS, **body)
        if response.is_error:
            raise Failed(
                f"Ollama refused the import: {error_text(response)}. "
                "Check the free space in its models folder, and run this again."
            )
        return response

    async def _create(self, source: Source, request: dict[str, Any]) -> None:
        try:
            async with aclosing(self._ollama.lines("/api/create", request)) as lines:
                statuses = [line.get("status") async for line in lines]
        except HomecrewError as error:
            raise Failed(f"Cannot import {source.location}. {str(error).replace(STAGING, 'it')}") from error
        if statuses[-1:] != ["success"]:
            raise Failed(f"Ollama stopped before {source.location} was imported. Run this again.")


async def _pieces(path: Path) -> AsyncIterator[bytes]:
    with path.open("rb") as file:
        while piece := await asyncio.to_thread(file.read, _PIECE_BYTES):
            yield piece
