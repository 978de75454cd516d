"""Fetching a model from Hugging Face. The hub's own downloader starts afresh after an interruption."""

import asyncio
import hashlib
import os
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import HfApi, constants, get_async_session, hf_hub_url, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled
from huggingface_hub.utils import build_hf_headers, httpx  # type: ignore[attr-defined]
from rich.filesize import decimal

from client.setup.progress import Reporter
from client.setup.weights import model_files, sha256_of
from shared.errors import Failed, NotFound, Unavailable
from shared.settings import Settings

LOOKUP_SECONDS = 15
SILENCE_SECONDS = 120
# The waits between tries that bring nothing new.
RETRY_SECONDS = (1, 3, 10)


@dataclass(frozen=True)
class RemoteFile:
    name: str
    url: str
    size: int
    # For large files this is the SHA-256 of the content.
    etag: str
    # Where the whole file is, or will be: in the user's Hugging Face cache, else in ours.
    path: Path

    @property
    def partial(self) -> Path:
        return self.path.with_suffix(".partial")

    def bytes_here(self) -> int:
        return next((path.stat().st_size for path in (self.path, self.partial) if path.exists()), 0)


class Download:
    """One model's files. `location` is `owner/repository`, with an optional `:quantisation`."""

    def __init__(self, location: str, settings: Settings) -> None:
        constants.HF_HUB_DISABLE_TELEMETRY = True  # Hugging Face is told what to send, and nothing more.
        self.location = location
        self.files: list[RemoteFile] = []
        self._hub = HfApi(settings.environ.get("HF_ENDPOINT"), settings.environ.get("HF_TOKEN"))
        self._folder = settings.cache_dir / "downloads" / re.sub("[/:]", "--", location)

    async def look_up(self) -> None:
        """Raises NotFound if this one model cannot be had, and Unavailable if none can."""
        try:
            self.files = await asyncio.to_thread(self._list_files)
        except (httpx.HTTPError, HFValidationError, OfflineModeIsEnabled) as error:
            status = error.response.status_code if isinstance(error, HfHubHTTPError) else None
            if status in (401, 403, 404) or isinstance(error, HFValidationError):
                raise NotFound(
                    f"Hugging Face does not offer {self.location} (status {status or 404}). Check the name, "
                    "and set HF_TOKEN if the model is gated. For a model from Ollama's library, "
                    f"run `homecrew models pull {self.location}`."
                ) from error
            raise Unavailable(
                f"Cannot reach {self._hub.endpoint} for {self.location} ({status or type(error).__name__}). "
                "Check the network and run this again, or set HOMECREW_MODEL to a local GGUF file."
            ) from error

    def _list_files(self) -> list[RemoteFile]:
        repository, _, build = self.location.partition(":")
        info = self._hub.model_info(repository, timeout=LOOKUP_SECONDS)
        files = []
        for name in model_files((file.rfilename for file in info.siblings or []), repository, build):
            url = hf_hub_url(repository, name, revision=info.sha, endpoint=self._hub.endpoint)
            facts = self._hub.get_hf_file_metadata(url=url, timeout=LOOKUP_SECONDS)
            if facts.size is None or facts.etag is None:
                raise Failed(f"{url} comes with no size or checksum. Check HF_ENDPOINT and your proxy.")
            cached = try_to_load_from_cache(repository, name, revision=info.sha)
            # Named for its content, so that a part of an older version is never continued.
            ours = self._folder / hashlib.sha256(f"{name} {facts.etag}".encode()).hexdigest()
            path = Path(cached) if isinstance(cached, str) else ours
            files.append(RemoteFile(name, url, facts.size, facts.etag, path))
        return files

    async def fetch(self, reporter: Reporter, description: str) -> dict[str, Path]:
        self._folder.mkdir(parents=True, exist_ok=True)
        total = sum(file.size for file in self.files)
        if wanted := [file for file in self.files if not file.path.exists()]:
            here = sum(file.bytes_here() for file in self.files)
            if (free := shutil.disk_usage(self._folder).free) < total - here:
                raise Failed(
                    f"{self.location} needs {decimal(total - here)}, and {self._folder} has {decimal(free)} "
                    "free. Make room, or set HOMECREW_CACHE to a folder on a larger disk."
                )
            resumed = f", of which {decimal(here)} is already here" if here else ""
            reporter.announce_download(
                f"{description} is a {decimal(total)} download from {self._hub.endpoint}{resumed}."
            )
            headers = build_hf_headers(token=self._hub.token) | {"Accept-Encoding": "identity"}
            with reporter.transfer("Downloading") as show:

                def advance(count: int) -> None:
                    nonlocal here
                    here += count
                    show(here, total)

                async with get_async_session() as http:
                    http.headers.update(headers)
                    for file in wanted:
                        await _fetch_file(http, file, advance)
        with reporter.working(f"Checking the files of {self.location}."):
            return {file.name: await _checked(file) for file in self.files}

    def discard(self) -> None:
        """Once the model is installed, what is left here is a second copy."""
        shutil.rmtree(self._folder, ignore_errors=True)


async def _fetch_file(http: httpx.AsyncClient, file: RemoteFile, advance: Callable[[int], None]) -> None:
    file.partial.touch()
    furthest, waits = file.bytes_here(), iter(RETRY_SECONDS)
    while True:
        try:
            await _append_rest(http, file, advance)
            cause = "the file came incomplete"
        except httpx.HTTPStatusError as error:
            cause = f"status {error.response.status_code}"
        except httpx.HTTPError as error:
            cause = type(error).__name__
        if file.bytes_here() >= file.size:
            file.partial.rename(file.path)
            return
        if file.bytes_here() > furthest:
            furthest, waits = file.bytes_here(), iter(RETRY_SECONDS)
        elif (wait := next(waits, None)) is not None:
            await asyncio.sleep(wait)
        else:
            raise Unavailable(
                f"The download of {file.name} broke off ({cause}). "
                "Run this again: it goes on from where it stopped."
            )


async def _append_rest(http: httpx.AsyncClient, file: RemoteFile, advance: Callable[[int], None]) -> None:
    here = file.bytes_here()
    headers = {"Range": f"bytes={here}-"} if here else {}
    async with http.stream("GET", file.url, headers=headers, timeout=SILENCE_SECONDS) as response:
        response.raise_for_status()
        if response.status_code != httpx.codes.PARTIAL_CONTENT:
            os.truncate(file.partial, 0)
            advance(-here)
        with file.partial.open("ab") as output:
            async for piece in response.aiter_bytes():
                advance(output.write(piece))


async def _checked(file: RemoteFile) -> Path:
    digest = await sha256_of(file.path)
    if file.bytes_here() != file.size or (len(file.etag) == len(digest) and file.etag != digest):
        file.path.unlink()
        raise Failed(f"{file.name} does not match its checksum, and was removed. Run this again.")
    return file.path
