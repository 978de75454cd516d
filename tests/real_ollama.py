"""The real engine, the real Ollama and a small model, fetched once a test run as a first run fetches them."""

import os
import subprocess
import sys
from pathlib import Path

from client.engine.store import Store
from shared.models.sources import source_of
from tests.crew import MEMBERS, free_ports
from tests.needs import need

HOMECREW = Path(sys.executable).with_name("homecrew")
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Taken at import, before any fixture changes the environment.
_OUTSIDE = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("HOMECREW_", "OLLAMA_")) and not name.endswith("_MODEL")
}


def need_downloads():
    need(_OUTSIDE.get("CI") == "true", "CI=true, since it downloads from the network")


def own_ports():
    """Settings that move every service and Ollama to a free port."""
    ollama, *ports = free_ports(1 + len(MEMBERS))
    names = (f"{member.upper().replace('-', '_')}_PORT" for member in MEMBERS)
    services = dict(zip(names, map(str, ports), strict=True))
    return services | {"OLLAMA_HOST": f"127.0.0.1:{ollama}"}


def bare_machine(home):
    """The environment of a user who has a network, and no Ollama."""
    folders = _OUTSIDE["PATH"].split(os.pathsep)
    path = os.pathsep.join(folder for folder in folders if not Path(folder, "ollama").exists())
    return _OUTSIDE | own_ports() | {"PATH": path, "HOMECREW_HOME": str(home), "HOMECREW_CLASSIFIER": "off"}


def machine_with_model(tmp_path_factory, engine="builtin"):
    """The environment after `homecrew models setup`. Ollama gets the file that was made for the engine."""
    need_downloads()
    home, base = tmp_path_factory.mktemp("home"), tmp_path_factory.getbasetemp()
    environ = bare_machine(home) | {
        # One for all test processes, so that the model is converted once.
        "HOMECREW_CACHE": str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "real-cache"),
        "HOMECREW_MODEL": MODEL,
        "HOMECREW_REPLY_TOKENS": "32",
    }
    subprocess.run([HOMECREW, "models", "setup"], env=environ, cwd=home, check=True, timeout=900)
    if engine == "ollama":
        environ |= {"HOMECREW_ENGINE": engine, "OLLAMA_MODELS": str(home / "ollama-models")}
        subprocess.run([HOMECREW, "models", "setup"], env=environ, cwd=home, check=True, timeout=900)
    return environ


def gguf_of(environ):
    [path] = Store(Path(environ["HOMECREW_CACHE"])).models()[source_of(MODEL).name]
    return path
