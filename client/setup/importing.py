"""Importing a model's files into Ollama over HTTP, which works for a server on another machine too."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from pathlib import Path
from typing import Any

import httpx

from client.setup.progress import Reporter
from client.setup.templates import Imported, chat_format
from client.setup.weights import Blob
from shared.errors import Failed, HomecrewError
from shared.http import error_text
from shared.models.ollama import Ollama
from shared.models.sources import Source
from shared.settings import Settings

# A model takes its real name only once it is whole. Removing this one frees the unquantised copy.
STAGING = "homecrew/unfinished-import:latest"
# Ollama says nothing while it converts a model.
PATIENCE_SECONDS = 3600
# Below this, q8_0 is quicker to make, reads prompts faster and loses less than q4_K_M.
SMALL_PARAMETERS = 3e9
_PIECE_BYTES = 2**22


class Importer:
    def __init__(self, url: str, http: httpx.AsyncClient, settings: Settings, reporter: Reporter) -> None:
        self._ollama = Ollama(url, http, settings.model_copy(update={"silence_timeout": PATIENCE_SECONDS}))
        self._http = http
        self._reporter = reporter

    async def add(self, source: Source, files: dict[str, Blob]) -> None:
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
        self._reporter.say(f"Installed as {source.name}.")

    async def clear_staging(self) -> None:
        with suppress(httpx.HTTPError):
            url = f"{self._ollama.url}/api/delete"
            await self._http.request("DELETE", url, json={"model": STAGING}, timeout=10)

    async def _add(self, source: Source, files: dict[str, Blob]) -> None:
        for blob in files.values():
            path = f"/api/blobs/sha256:{blob.sha256}"
            if (await self._http.head(self._ollama.url + path, timeout=PATIENCE_SECONDS)).is_error:
                await self._post(path, content=_pieces(blob.path))
        digests = {name: f"sha256:{blob.sha256}" for name, blob in files.items()}
        await self._create(source, {"model": STAGING, "files": digests})
        shown = await self._post("/api/show", json={"model": STAGING, "verbose": True})
        model = Imported.model_validate_json(shown.content)
        request = {"model": source.name, "from": STAGING} | chat_format(model, source.location)
        if any(name.endswith(".safetensors") for name in files):
            small = model.model_info.get("general.parameter_count", 0) < SMALL_PARAMETERS
            request["quantize"] = "q8_0" if small else "q4_K_M"
            self._reporter.say(f"Quantising to {request['quantize']}.")
        await self._create(source, request)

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
