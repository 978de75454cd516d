"""A running Ollama: the one that is there, else the installed one, else our own."""

import asyncio
import os
import shutil
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import httpx

from client.setup.install import install_ollama, own_models, own_ollama
from client.setup.progress import Reporter
from shared.addresses import is_loopback
from shared.errors import Unavailable
from shared.http import local_client
from shared.models.context import SLOTS
from shared.settings import Settings

START_SECONDS = 60
STOP_SECONDS = 3
_LONGEST_PAUSE = 30

# The shell becomes Ollama, and leaves a watcher in its process group. The watcher reads a pipe that only we
# hold, so it wakes when we die, even by SIGKILL, and ends the group: Ollama, its runners and itself.
_TETHERED = f"""
exec 3<&0
(trap '' TERM; read -r _ <&3; kill -TERM 0; sleep {STOP_SECONDS}; kill -KILL 0) &
exec "$0" serve </dev/null 3<&-
"""


async def is_running(url: str, http: httpx.AsyncClient) -> bool:
    try:
        answer = await http.get(f"{url}/api/tags", timeout=httpx.Timeout(START_SECONDS, connect=5))
    except httpx.ConnectError, httpx.ConnectTimeout:
        return False
    except httpx.HTTPError as error:
        cause = type(error).__name__
    else:
        if answer.is_success and b'"models"' in answer.content:
            return True
        cause = f"status {answer.status_code}"
    raise Unavailable(
        f"What listens at {url} does not answer as Ollama does ({cause}). "
        "Restart it, or set OLLAMA_HOST to another address."
    )


def can_start_at(url: str) -> bool:
    address = httpx.URL(url)
    return address.scheme == "http" and address.path == "/" and is_loopback(address.host)


def installed_ollama(settings: Settings) -> Path | None:
    if on_path := shutil.which("ollama", path=settings.environ.get("PATH")):
        return Path(on_path)
    own = own_ollama(settings.cache_dir)
    return own if own.exists() else None


@asynccontextmanager
async def ollama_running(
    settings: Settings, http: httpx.AsyncClient, reporter: Reporter
) -> AsyncIterator[None]:
    """Leaves an Ollama that was already running as it is. One that it starts is kept alive, and then stopped."""
    url = settings.ollama_url
    if await is_running(url, http):
        yield
        return
    if not can_start_at(url):
        raise Unavailable(
            f"Ollama at {url} cannot be reached, and Homecrew starts one only at a plain loopback address. "
            "Start it there, or unset OLLAMA_HOST and OLLAMA_API_BASE to run one on this machine."
        )
    program = installed_ollama(settings) or await install_ollama(settings.cache_dir, reporter)
    log = settings.home / "logs" / "ollama.log"
    child = AsyncExitStack()

    async def start(http: httpx.AsyncClient, log_mode: str) -> asyncio.subprocess.Process:
        await child.aclose()  # The runners of one that died would keep their memory.
        process = await child.enter_async_context(
            _child(program, _environment(settings, program), log, log_mode)
        )
        await _until_answering(process, url, http, log)
        return process

    async def keep_alive(process: asyncio.subprocess.Process) -> None:
        pause = 0.1
        while True:
            await process.wait()
            await asyncio.sleep(pause)
            with suppress(Unavailable, OSError):
                async with local_client() as http:
                    if await is_running(url, http):  # Another has the port, and is not ours to look after.
                        return
                    pause = min(2 * pause, _LONGEST_PAUSE)
                    with suppress(OSError):
                        reporter.say(f"Ollama stopped; see {log}. Restarting it.")
                    process, pause = await start(http, "ab"), 0.1

    async with child:
        keeper = asyncio.create_task(keep_alive(await start(http, "wb")))
        try:
            yield
        finally:
            keeper.cancel()
            await asyncio.wait([keeper])


def _environment(settings: Settings, program: Path) -> dict[str, str]:
    defaults = {"OLLAMA_NUM_PARALLEL": str(SLOTS)}
    if program == own_ollama(settings.cache_dir):
        defaults["OLLAMA_MODELS"] = str(own_models(settings.cache_dir))
    theirs = {name: value for name, value in settings.environ.items() if not name.startswith("HOMECREW_")}
    return defaults | theirs | {"OLLAMA_HOST": settings.ollama_url, "OLLAMA_NO_CLOUD": "1"}


@asynccontextmanager
async def _child(
    program: Path, environment: dict[str, str], log: Path, log_mode: str
) -> AsyncIterator[asyncio.subprocess.Process]:
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        output = log.open(log_mode)
    except OSError as error:
        raise Unavailable(
            f"Cannot write {log}: {error.strerror}. Set HOMECREW_HOME to a folder that you can write to."
        ) from error
    with output:
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _TETHERED, program),
            stdin=asyncio.subprocess.PIPE,
            stdout=output,
            stderr=output,
            env=environment,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        try:
            with suppress(ProcessLookupError, TimeoutError):
                process.terminate()
                await asyncio.wait_for(process.wait(), STOP_SECONDS)
        finally:
            # Once Ollama has ended, asyncio closes the pipe, and the watcher may have ended the group.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def _until_answering(
    process: asyncio.subprocess.Process, url: str, http: httpx.AsyncClient, log: Path
) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(START_SECONDS):
            while True:
                ended = process.returncode is not None
                # Asked even after it ended: it may have lost the port to one that started at the same time.
                if await is_running(url, http):
                    return
                if ended:
                    break
                await asyncio.sleep(0.02)
    last_words = log.read_text(errors="replace").strip().rpartition("\n")[2][:200]
    raise Unavailable(f"Ollama did not start ({last_words or 'it said nothing'}). See {log}.")
