import asyncio
import hashlib
import io
import json
import subprocess
import tarfile

import pytest

from client.setup.install import install_ollama, own_ollama
from client.setup.progress import Reporter
from shared.errors import Unavailable


def make_channel(folder, builds):
    """A conda channel whose `ollama` prints the name of its build."""
    (folder / "noarch").mkdir(parents=True)
    packages = {}
    for build, extra in builds.items():
        index = {"name": "ollama", "version": "0.24.0", "build": build, "build_number": 0} | extra
        files = {
            "info/index.json": json.dumps(index | {"subdir": "noarch"}),
            "info/files": "bin/ollama\n",
            "bin/ollama": f"#!/bin/sh\necho {build}\n",
        }
        path = folder / f"noarch/ollama-0.24.0-{build}.tar.bz2"
        with tarfile.open(path, "w:bz2") as archive:
            for name, text in files.items():
                entry = tarfile.TarInfo(name)
                entry.size, entry.mode = len(text), 0o755
                archive.addfile(entry, io.BytesIO(text.encode()))
        content = path.read_bytes()
        packages[path.name] = index | {"size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    (folder / "noarch/repodata.json").write_text(json.dumps({"packages": packages}))
    return folder.as_uri()


@pytest.fixture
def channel(tmp_path, monkeypatch):
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", "")
    cuda = {"depends": ["__cuda >=12"], "track_features": "ollama-p-0"}
    return make_channel(tmp_path / "channel", {"cpu_0": {}, "cuda_129_0": cuda})


async def install(computer, channel):
    return await install_ollama(computer.folder / "cache", Reporter(computer.console), channel)


def build_of(program):
    return subprocess.check_output([program], text=True).strip()


@pytest.mark.parametrize(
    ("driver", "card", "build"),
    [("", 0, "cpu_0"), ("12.9", 8e9, "cuda_129_0"), ("11.8", 8e9, "cpu_0"), ("12.9", 2e9, "cpu_0")],
)
async def test_the_build_suits_the_machine(computer, channel, monkeypatch, driver, card, build):
    monkeypatch.setattr("client.setup.install.nvidia_memory", lambda: card)
    monkeypatch.setenv("CONDA_OVERRIDE_CUDA", driver)
    assert build_of(await install(computer, channel)) == build
    assert ("run on the CPU" in computer.said) == (driver == "11.8")
    assert [path.name for path in (computer.folder / "cache").iterdir() if path.suffix != ".lock"] == [
        "ollama"
    ]


async def test_a_broken_install_leaves_no_ollama_and_the_next_one_succeeds(computer, channel):
    package = computer.folder / "channel/noarch/ollama-0.24.0-cpu_0.tar.bz2"
    whole = package.read_bytes()
    package.write_bytes(whole[:40])
    with pytest.raises(Unavailable, match=r"Cannot install Ollama .* ollama\.com/download"):
        await install(computer, channel)
    assert not own_ollama(computer.folder / "cache").exists()
    package.write_bytes(whole)
    assert build_of(await install(computer, channel)) == "cpu_0"


async def test_two_installs_at_once_install_once(computer, channel):
    await asyncio.gather(install(computer, channel), install(computer, channel))
    assert computer.said.count("Installing Ollama") == 1
    assert "Waiting for another" in computer.said


async def test_a_channel_that_refuses_is_one_clear_error(computer, hub):
    with pytest.raises(Unavailable, match="Check the network"):
        await install(computer, f"{hub.url}/conda/forge")
