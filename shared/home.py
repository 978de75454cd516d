"""Which folder is the home where none is named."""

import logging
import re
import shutil
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs

from shared.datafiles import read_toml
from shared.errors import HomecrewError
from shared.text import one_line

TOOL_SERVERS = "mcp.toml"
_MEMBER = "manager|agent-(?:mistral|llama3|phi3|qwen)"
_ENV_NAME = re.compile(r"^[ \t]*(#?)[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:]", re.MULTILINE)
_ONLY_OURS = re.compile(r"HOME?CREW.*|AGENT_(MISTRAL|LLAMA3|PHI3|QWEN)_(PORT|SERVER|SERVER_KEY)")
_LIKELY_OURS = re.compile(
    r"(MANAGER|MISTRAL|LLAMA3|PHI3|QWEN)_MODEL|MANAGER_(PORT|IDENTITY|SERVER|SERVER_KEY)|FLAGGED_LOG_PATH"
)
_ANYONES = re.compile(r"LOG_LEVEL|OLLAMA_.*|HF_.*")


def default_home() -> Path:
    here = Path.cwd()
    return here if is_home(here) or is_own_checkout(here) else platformdirs.user_data_path("homecrew")


def is_home(folder: Path) -> bool:
    """Whether a team has run there, or someone has set one up there.

    Settings alone do not make a repository a home, or it would fill with the team's files. And what git
    tracks counts for nothing: a stranger's repository must not choose the model server or the programs run.
    """
    signs = _stored_files(folder) or ([] if (folder / ".git").exists() else _settings_files(folder))
    return bool(set(signs) - _tracked(folder, signs))


def is_own_checkout(folder: Path) -> bool:
    """Whether it holds Homecrew's source, and not just its name with someone's settings."""
    if not (folder / "services" / "manager").is_dir():
        return False
    with suppress(HomecrewError, LookupError, TypeError):
        if read_toml(folder / "pyproject.toml")["project"]["name"] == "homecrew":
            is_running = Path(__file__).resolve().is_relative_to(folder.resolve() / "shared")
            return is_running or not _tracked(folder, [folder / ".env", folder / "personas"])
    return False


def is_tracked(path: Path) -> bool:
    return bool(_tracked(path.parent, [path]))


@cache  # A command loads its settings more than once.
def warn_of_unread_settings(folder: Path) -> None:
    if files := _stored_files(folder) or _settings_files(folder):
        logging.getLogger(__name__).warning(
            one_line(f"{files[0]} is not used, since it is in a repository. To use it, set HOMECREW_HOME=.")
        )


def _stored_files(folder: Path) -> list[Path]:
    """The manager's record, or on an agent's own machine its key or journal."""
    data = folder / "data"
    own = [*data.glob("keys/*.jwk"), *data.glob("agents/*.db")]
    return [*data.glob("homecrew.db"), *(path for path in own if re.fullmatch(_MEMBER, path.stem))]


def _settings_files(folder: Path) -> list[Path]:
    tests = {".env": _is_our_env, "policy.toml": _is_our_policy, "personas/*.toml": _is_our_persona}
    found = []
    for pattern, is_ours in tests.items():
        for path in folder.glob(pattern, case_sensitive=False):
            with suppress(HomecrewError):  # What cannot be read may be anyone's.
                if path.is_file() and is_ours(path):
                    found.append(path)
    return found


def _is_our_env(path: Path) -> bool:
    """By its names, also those in comments, as in a copy of `.env.example`."""
    # Bytes, so that ours in a wrong encoding is still known for ours, and then refused with the cause.
    with suppress(OSError), path.open("rb") as file:
        text = file.read(100_000).replace(b"\0", b"").decode("ascii", "ignore").replace("\r", "\n")
        entries = [(comment, name.upper()) for comment, name in _ENV_NAME.findall(text)]
        telling = [name for comment, name in entries if not comment and not _ANYONES.fullmatch(name)]
        return any(_ONLY_OURS.fullmatch(name) for _, name in entries) or (
            bool(telling) and all(map(_LIKELY_OURS.fullmatch, telling))
        )
    return False


def _is_our_policy(path: Path) -> bool:
    tables = set(read_toml(path))
    return bool(tables) and tables <= {"words", "categories", "thresholds", "strikes"}


def _is_our_persona(path: Path) -> bool:
    if path.stem != "manager" and re.fullmatch(_MEMBER, path.stem, re.IGNORECASE):
        return True
    keys = read_toml(path)
    if re.fullmatch(_MEMBER, str(keys.get("id", path.stem)), re.IGNORECASE):
        return not any(isinstance(value, dict | list) for value in keys.values())
    return {"name", "role", "prompt"} <= keys.keys() and ("port" in keys or "url" in keys)


def _tracked(folder: Path, paths: list[Path]) -> set[Path]:
    in_repository = any((one / ".git").exists() for one in (folder, *folder.resolve().parents))
    if not (paths and in_repository and shutil.which("git")):
        return set()
    git = ["git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "-z", "--"]
    names = [path.relative_to(folder) for path in paths]
    listed = subprocess.run([*git, *names], cwd=folder, capture_output=True, errors="surrogateescape")
    return {folder / name for name in listed.stdout.split("\0") if name}
