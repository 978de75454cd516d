"""Homecrew's own Ollama, for an NVIDIA card and for the models of Ollama's library."""

from pathlib import Path

from client.setup.conda import CHANNEL, Unsolvable, install_packages
from client.setup.locks import set_up_lock
from client.setup.progress import Reporter
from shared.errors import Unavailable
from shared.models.hardware import nvidia_memory

SPEC = "ollama >=0.24"
# conda-forge's CUDA build runs whatever does not fit on the card without AVX, which is slower than no card.
SMALLEST_CARD = 3.5e9


def own_ollama(cache: Path) -> Path:
    return cache / "ollama" / "bin" / "ollama"


def own_models(cache: Path) -> Path:
    return cache / "models"


def has_own_models(cache: Path) -> bool:
    return own_ollama(cache).exists() and any(map(Path.is_file, own_models(cache).glob("manifests/*/*/*/*")))


async def install_ollama(cache: Path, reporter: Reporter, channel: str = CHANNEL) -> Path:
    async with set_up_lock(cache, reporter):
        try:
            if not own_ollama(cache).exists():
                await _install(cache / "ollama", reporter, channel)
        except Unavailable as error:
            raise Unavailable(f"{error} Or install it from ollama.com/download.") from error
    return own_ollama(cache)


async def _install(prefix: Path, reporter: Reporter, channel: str) -> None:
    # conda-forge ranks its CUDA builds last, so they must be asked for. Its macOS build has Metal.
    if nvidia_memory() >= SMALLEST_CARD:
        try:
            await install_packages("Ollama", [f"{SPEC} cuda*"], prefix, reporter, channel)
            reporter.say("For models larger than the card, Ollama from ollama.com/download is faster.")
            return
        except Unsolvable:
            reporter.say("No CUDA build fits this driver, so models will run on the CPU.")
    await install_packages("Ollama", [SPEC], prefix, reporter, channel)
