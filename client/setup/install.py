"""Installing Ollama from conda-forge into the user's cache, with no root and no conda."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING

from rich.filesize import decimal

from client.setup.locks import set_up_lock
from client.setup.progress import Reporter
from shared.errors import Unavailable

if TYPE_CHECKING:
    from rattler import Gateway, RepoDataRecord

CHANNEL = "conda-forge"
SPEC = "ollama >=0.24"


def own_ollama(cache: Path) -> Path:
    return cache / "ollama" / "bin" / "ollama"


def own_models(cache: Path) -> Path:
    return cache / "models"


async def install_ollama(cache: Path, reporter: Reporter, channel: str = CHANNEL) -> Path:
    import rattler
    from rattler import exceptions

    failures = (exceptions.GatewayError, exceptions.SolverError, exceptions.InstallerError)
    prefix, unfinished = cache / "ollama", cache / "ollama.partial"
    # Kept until the install is whole, so that an interrupted one does not fetch everything again.
    packages = cache / "ollama.packages"
    async with set_up_lock(cache, reporter):
        if own_ollama(cache).exists():
            return own_ollama(cache)
        try:
            with reporter.working(f"Ollama is not installed. Looking it up on {CHANNEL}."):
                records = await _choose_build(channel, rattler.Gateway(cache_dir=packages), reporter)
            version = next(record.version for record in records if record.name.normalized == "ollama")
            size = decimal(sum(record.size or 0 for record in records))
            reporter.announce_download(f"Ollama {version} is a {size} download. It goes into {prefix}.")
            shutil.rmtree(unfinished, ignore_errors=True)
            with reporter.working("Installing Ollama."):
                await rattler.install(
                    records,
                    target_prefix=unfinished,
                    alternative_target_prefix=prefix,
                    cache_dir=packages,
                    show_progress=False,
                )
        except failures as error:
            cause = " ".join(str(error).split())[:200]
            raise Unavailable(
                f"Cannot install Ollama from {CHANNEL} ({cause}). "
                "Check the network and run this again, or install it from ollama.com/download."
            ) from error
        shutil.rmtree(prefix, ignore_errors=True)
        unfinished.rename(prefix)
        shutil.rmtree(packages, ignore_errors=True)
    return own_ollama(cache)


async def _choose_build(channel: str, gateway: Gateway, reporter: Reporter) -> list[RepoDataRecord]:
    import rattler
    from rattler.exceptions import SolverError

    detected = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    machine = [package.into_generic() for package in detected]
    # conda-forge ranks its CUDA builds last, so they must be asked for. Its macOS build has Metal.
    if any(package.name.normalized == "__cuda" for package in machine):
        try:
            return await rattler.solve([channel], [f"{SPEC} cuda*"], gateway, virtual_packages=machine)
        except SolverError:
            reporter.say("No CUDA build fits this driver, so models will run on the CPU.")
    return await rattler.solve([channel], [SPEC], gateway, virtual_packages=machine)
