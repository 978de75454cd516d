"""Whether the built-in engine or Ollama runs this machine's models."""

import asyncio
import platform
import shutil
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import httpx

from client.engine.store import Store
from client.setup.install import SMALLEST_CARD, has_own_models
from client.setup.progress import Reporter
from client.setup.roles import Role
from client.setup.runtime import can_start_at, installed_ollama, is_running, ollama_running
from shared.errors import HomecrewError
from shared.http import local_client
from shared.models.engine import EngineAddress
from shared.models.hardware import nvidia_memory
from shared.models.sources import source_of
from shared.settings import Settings

_LOOK_SECONDS = 1


async def uses_built_in(settings: Settings, http: httpx.AsyncClient) -> bool:
    """The user's own Ollama comes first, and then whichever is faster here."""
    if settings.engine != "auto":
        return settings.engine == "builtin"
    if EngineAddress.read(settings):  # Any Ollama beside it is the one that Homecrew started.
        return True
    url = settings.ollama_url
    if not can_start_at(url) or shutil.which("ollama", path=settings.environ.get("PATH")):
        return False
    # The engine's wheel has no CUDA.
    return not await is_running(url, http) and nvidia_memory() < SMALLEST_CARD and _runs_on_this_cpu()


@asynccontextmanager
async def built_in_running(
    settings: Settings, roles: list[Role], http: httpx.AsyncClient, reporter: Reporter
) -> AsyncIterator[None]:
    """The engine, and beside it Ollama for the models that only Ollama has."""
    from client.engine.server import engine_running  # Slow to import, and of no use beside the user's Ollama.

    stored = Store(settings.cache_dir).models()
    named = any(
        one.chosen not in stored and source_of(one.chosen).kind == "ollama" for one in roles if one.chosen
    )
    async with engine_running(settings), AsyncExitStack() as beside:
        if has_own_models(settings.cache_dir) or (named and installed_ollama(settings)):
            await beside.enter_async_context(ollama_running(settings, http, reporter))
        else:
            waiting = asyncio.create_task(_ollama_after_a_pull(settings, reporter))
            beside.push_async_callback(asyncio.wait, [waiting])
            beside.callback(waiting.cancel)
        yield


async def _ollama_after_a_pull(settings: Settings, reporter: Reporter) -> None:
    """`homecrew models pull` beside a running team stops its Ollama when it is done."""
    try:
        async with local_client() as http:
            while True:
                await asyncio.sleep(_LOOK_SECONDS)
                if has_own_models(settings.cache_dir) and not await is_running(settings.ollama_url, http):
                    async with ollama_running(settings, http, reporter):
                        await asyncio.Event().wait()
    except HomecrewError as error:
        reporter.say(str(error))


def _runs_on_this_cpu() -> bool:
    is_linux_pc = (platform.system(), platform.machine()) == ("Linux", "x86_64")
    return not is_linux_pc or "avx2" in Path("/proc/cpuinfo").read_text()
