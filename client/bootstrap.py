"""What `./run` does before Homecrew is installed: get the right Python, and install the packages with it.

It runs on whichever Python the user has, so it keeps to the standard library and the syntax of 3.10.
"""

import argparse
import fcntl
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_FETCH = """
import asyncio, sys, rattler
spec, prefix, packages = sys.argv[1:]
gateway, machine = rattler.Gateway(cache_dir=packages), rattler.VirtualPackage.detect()
records = asyncio.run(rattler.solve(["conda-forge"], [spec], gateway, virtual_packages=machine))
asyncio.run(rattler.install(records, target_prefix=prefix, cache_dir=packages, show_progress=False))
"""
# The first that matches is the cause: pip ends with "No matching distribution" after a network fault too.
_CAUSES = {
    r"no space left|disk quota": "The disk is full. Free some room",
    r"permission denied(?! \(publickey)|read-only file system": "A folder is not writable. Change that",
    r"certificate": "A server's certificate is not trusted. Set SSL_CERT_FILE and PIP_CERT to your network's",
    r"connection (broken|refused|reset|error)|failed to (connect|resolve)|could not resolve|timed out|"
    r"error sending request": "A server cannot be reached. Check the network and any proxy",
    r"no matching distribution found for (\S+)": (
        "The package index has no build of {0} for this Python on {machine}. "
        "See the systems in docs/containers.md, or check pip's index"
    ),
}


def prepare(pins: str, stamp: str) -> None:
    """The checkout's own `.venv`."""
    venv = ROOT / ".venv"
    note = venv / f"{pins}.installed"
    with (ROOT / "run").open() as lock:  # Commands that start together, as the Procfile's do, install once.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (venv / "bin/python").exists() and note.exists() and note.read_text().strip() == stamp:
            return
        python = _environment(venv, _cache())
        print(f"Installing the packages of {pins} into {venv}. This happens once.")
        _pip(python, "--requirement", ROOT / pins, "--editable", ROOT)
        _do("Compiling", python, "-m", "compileall", "-q", "client", "services", "shared")
        note.write_text(f"{stamp}\n")


def install(source: str | None) -> None:
    """A command that needs neither the checkout nor the cache."""
    folder, link = Path.home() / ".local/lib/homecrew", Path.home() / ".local/bin/homecrew"
    command = folder / "venv/bin/homecrew"
    if os.path.lexists(link) and link.resolve() != command.resolve():
        sys.exit(f"{link} is there already. Remove it, then run this again.")
    # pip would take anything else for a name, and look for a stranger's package.
    if source and not ("://" in source or Path(source).exists()):
        sys.exit(f"There is no {source}. Give a wheel's path, or git+ and a repository's URL.")
    python = _environment(folder / "venv", folder)
    print(f"Installing Homecrew into {folder}.")
    if source:
        _pip(python, "--force-reinstall", source if "://" in source else Path(source).resolve())
    else:
        _pip(python, "--force-reinstall", "--requirement", ROOT / "requirements.txt", ROOT)
    if not command.exists():
        sys.exit(f"{source} has no `homecrew` command. Check that it is Homecrew.")
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(command)
    on_path = str(link.parent) in os.get_exec_path()
    print(f"Installed {link}." + ("" if on_path else f" Add {link.parent} to your PATH."))


def _cache() -> Path:
    usual = "~/Library/Caches" if sys.platform == "darwin" else "~/.cache"
    own = os.environ.get("HOMECREW_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or usual, "homecrew")
    return Path(own).expanduser().resolve()


def _environment(venv: Path, downloads: Path) -> Path:
    """Its Python. One that was moved, or is of another version, is made anew."""
    version = (ROOT / ".python-version").read_text().strip()
    pip, python = venv / "bin/pip", venv / "bin/python"
    if not (pip.exists() and f"{venv}/" in pip.read_text() and _fits(python, version)):
        fitting = (
            one for one in (sys.executable, f"python{version}", "python3", "python") if _fits(one, version)
        )
        base = next(fitting, None) or _fetched(version, downloads)
        _do(f"Creating {venv}", base, "-m", "venv", "--clear", venv)
    return python


def _fits(python: str | Path, version: str) -> bool:
    """Free-threaded builds and PyPy lack some of the packages."""
    asked = "import ensurepip, sys; print(sys.implementation.cache_tag + sys.abiflags)"
    with suppress(OSError):
        said = subprocess.run([python, "-I", "-c", asked], cwd=ROOT, capture_output=True, text=True).stdout
        return said.strip() == f"cpython-{version.replace('.', '')}"
    return False


def _fetched(version: str, downloads: Path) -> Path:
    prefix = downloads / f"python-{version}"
    python, whole = prefix / "bin/python", prefix / "installed"
    downloads.mkdir(parents=True, exist_ok=True)
    with (downloads / "python.lock").open("w") as lock:  # Checkouts share it.
        fcntl.flock(lock, fcntl.LOCK_EX)
        if whole.exists() and _fits(python, version):
            return python
        if subprocess.run([sys.executable, "-I", "-c", "import ensurepip"], capture_output=True).returncode:
            name = f"python3.{sys.version_info.minor}"
            sys.exit(f"{name} cannot make virtual environments. On Debian or Ubuntu: apt install {name}-venv")
        print(f"Homecrew runs on Python {version}. Getting it from conda-forge into {prefix}.")
        shutil.rmtree(prefix, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=downloads) as scratch:
            helper = Path(scratch, "venv/bin/python")
            _do(f"Creating {scratch}", sys.executable, "-m", "venv", helper.parent.parent)
            # Not as a constraint, under which pip calls a missing build a conflict of versions.
            pinned = re.search(r"^py-rattler==\S+", (ROOT / "requirements.txt").read_text(), re.MULTILINE)
            _pip(helper, pinned[0] if pinned else "py-rattler")
            spec = f"python {version}.* *_cp{version.replace('.', '')}"
            _do(f"Getting Python {version}", helper, "-I", "-c", _FETCH, spec, prefix, f"{scratch}/packages")
        whole.touch()
    return python


def _pip(python: Path, *arguments: str | Path) -> None:
    quietly = ("--quiet", "--no-input", "--disable-pip-version-check")
    _do("Installing the packages", python, "-I", "-m", "pip", "install", *quietly, *arguments)


def _do(what: str, *command: str | Path) -> None:
    ran = subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )
    if ran.returncode:
        said = [line[:400] for line in ran.stdout.splitlines()[-20:]]
        sys.exit("\n".join([*said, f"{what} failed. {_cause(ran.stdout)}, then run this again."]))


def _cause(output: str) -> str:
    for pattern, cause in _CAUSES.items():
        if found := re.search(pattern, output, re.IGNORECASE):
            return cause.format(*found.groups(), machine=f"{platform.system()} {platform.machine()}")
    return "The lines above give the cause. Mend that"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run")
    commands = parser.add_subparsers(dest="command", required=True)
    preparing = commands.add_parser("prepare")
    preparing.add_argument("pins")
    preparing.add_argument("stamp")
    installing = commands.add_parser("install", description="Install `homecrew` in ~/.local/bin.")
    installing.add_argument("source", nargs="?", help="A wheel, or git+URL. By default, this checkout.")
    given = parser.parse_args()
    if (sys.platform, platform.machine()) == ("darwin", "x86_64"):
        sys.exit(
            "Homecrew's libraries have no builds for an Intel Mac. On Apple silicon, use an arm64 Python."
        )
    try:
        if given.command == "install":
            install(given.source)
        else:
            prepare(given.pins, given.stamp)
    except OSError as error:
        sys.exit(f"Cannot use {error.filename}: {error.strerror}.")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
