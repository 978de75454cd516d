import io
import json
import shutil
import sys
from pathlib import Path

import pytest
from rich.console import Console

from client.setup.ready import models_ready
from shared.personas import load_team
from shared.settings import load_settings
from tests.client.setup import servers
from tests.real_ollama import own_ports


class Computer:
    """A user's machine: its environment, and what set-up has said there."""

    def __init__(self, folder, hub):
        self.folder = folder
        self.programs = folder / "bin"
        self.programs.mkdir()
        (self.programs / "sleep").symlink_to(shutil.which("sleep"))
        self.console = Console(file=io.StringIO(), force_terminal=False)
        self.environ = {
            "PATH": str(self.programs),
            "PYTHONPATH": str(Path(__file__).parents[3]),
            "HOMECREW_HOME": str(folder / "home"),
            "HOMECREW_CACHE": str(folder / "cache"),
            "HF_ENDPOINT": hub.url,
            "HF_HOME": str(folder / "hugging-face"),
            "HF_TOKEN": "hf_for_tests",
            "STARTED": str(folder / "started.json"),
        } | own_ports()

    @property
    def said(self):
        return self.console.file.getvalue()

    @property
    def started(self):
        return json.loads(Path(self.environ["STARTED"]).read_text())

    def install_ollama(self, script=f'exec "{sys.executable}" "{servers.__file__}" "$@"', path=None):
        path = path or self.programs / "ollama"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def add_persona(self, name, text):
        (self.folder / "home/personas").mkdir(parents=True, exist_ok=True)
        (self.folder / f"home/personas/{name}.toml").write_text(text)

    def ready(self, **more):
        settings = load_settings(self.environ | more)
        return models_ready(settings, load_team(settings), self.console, assume_yes=False)

    async def set_up(self, **more):
        async with self.ready(**more):
            pass


@pytest.fixture
def hub():
    with servers.Hub() as hub:
        yield hub


@pytest.fixture
def computer(tmp_path, hub, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("client.setup.download.RETRY_SECONDS", (0,))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("client.setup.engines.nvidia_memory", lambda: 0)
    monkeypatch.setattr("client.setup.engines._runs_on_this_cpu", lambda: True)
    return Computer(tmp_path, hub)


@pytest.fixture
def store(computer):
    """An Ollama that is already running on the computer."""
    with servers.Store() as store:
        computer.environ["OLLAMA_HOST"] = store.url
        yield store
