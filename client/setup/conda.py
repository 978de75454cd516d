"""Installing programs from conda-forge into the user's cache, with no root and no conda."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from rich.filesize import decimal

from client.setup.progress import Reporter
from shared.errors import Unavailable

CHANNEL = "conda-forge"


async def install_packages(
    what: str, specs: Sequence[str], prefix: Path, reporter: Reporter, channel: str = CHANNEL
) -> None:
    """Whole or not at all, under the set-up lock. Raises `Unsolvable` where no build fits the machine."""
    import rattler
    from rattler import exceptions

    # The packages are kept until the install is whole, so that an interrupted one does not fetch them again.
    unfinished, packages = prefix.with_suffix(".partial"), prefix.with_suffix(".packages")
    detected = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    try:
        with reporter.working(f"Looking for {what} on {CHANNEL}."):
            records = await rattler.solve(
                [channel], specs, rattler.Gateway(cache_dir=packages), virtual_packages=detected
            )
        size = decimal(sum(record.size or 0 for record in records))
        reporter.announce_download(f"It is a {size} download, and goes into {prefix}.")
        shutil.rmtree(unfinished, ignore_errors=True)
        with reporter.working(f"Installing {what}."):
            await rattler.install(
                records,
                target_prefix=unfinished,
                alternative_target_prefix=prefix,
                cache_dir=packages,
                show_progress=False,
            )
    except (exceptions.GatewayError, exceptions.SolverError, exceptions.InstallerError) as error:
        kind = Unsolvable if isinstance(error, exceptions.SolverError) else Unavailable
        cause = " ".join(str(error).split())[:200]
        raise kind(
            f"Cannot install {what} from {CHANNEL} ({cause}). Check the network and run this again."
        ) from error
    shutil.rmtree(prefix, ignore_errors=True)
    unfinished.rename(prefix)
    shutil.rmtree(packages, ignore_errors=True)


class Unsolvable(Unavailable):
    pass
