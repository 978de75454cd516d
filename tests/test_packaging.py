"""The pins, the Procfile, and installs outside the checkout."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.crew import MEMBERS, until
from tests.needs import need
from tests.real_ollama import HOMECREW, need_downloads

ROOT = Path(__file__).parent.parent


def lines_of(name):
    return (ROOT / name).read_text().splitlines()


def pins_of(name):
    return {tuple(line.split(";")[0].strip().split("==")) for line in lines_of(name)}


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert pins_of("requirements.txt") <= pins_of("requirements-dev.txt")
    for name, wanted in [
        ("requirements.txt", project["dependencies"]),
        ("requirements-dev.txt", project["optional-dependencies"]["dev"]),
    ]:
        pinned = pins_of(name)
        for needed in map(Requirement, wanted):
            versions = [version for package, version in pinned if package == canonicalize_name(needed.name)]
            assert versions, f"{needed} is not in {name}. See docs/containers.md."
            assert any(map(needed.specifier.contains, versions)), needed


async def test_honcho_runs_the_procfile_and_stops_it(idle_crew):
    crew = idle_crew
    shutil.copy(ROOT / "Procfile", crew.home)
    (crew.home / "run").symlink_to(HOMECREW)  # What ./run ends in, without its installing.

    async def all_online():
        with suppress(httpx.TransportError):
            agents = (await crew.get("/status")).json()["agents"]
            return all(agent["status"] == "online" for agent in agents.values())

    honcho = await asyncio.create_subprocess_exec(
        HOMECREW.with_name("honcho"), "start", cwd=crew.home, env={"PATH": os.environ["PATH"]} | crew.environ
    )
    try:
        await until(all_online, seconds=120)
        answer = await crew.send()
    finally:
        honcho.terminate()
        await honcho.wait()
    assert answer.json()["agentResponse"]["content"] == "That sounds fine."
    for member in MEMBERS:
        socket.create_server(("127.0.0.1", httpx.URL(crew.url(member)).port)).close()


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The files that the Dockerfile builds from, as a git repository."""
    need_downloads()
    need(shutil.which("git"), "git")
    folder = tmp_path_factory.mktemp("source")
    copied = (line.split()[1:-1] for line in lines_of("Dockerfile") if line.startswith("COPY "))
    subprocess.run(["cp", "-R", *(name for names in copied for name in names), folder], cwd=ROOT, check=True)
    shutil.copy(ROOT / ".gitignore", folder)
    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "All"]):
        subprocess.run([*git, *arguments], check=True)
    return folder


@pytest.fixture(scope="module")
def pip(tmp_path_factory, source):
    """The pip of a new virtual environment that holds only the pinned packages."""
    venv = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "-qq", "-r", source / "requirements.txt"], check=True)
    return venv / "bin/pip"


@pytest.fixture(params=["wheel", "git"])
def installed(request, pip, source, tmp_path):
    package = f"git+{source.as_uri()}"
    if request.param == "wheel":
        subprocess.run([pip, "wheel", "-qq", "--no-deps", "--wheel-dir", tmp_path, source], check=True)
        [package] = tmp_path.glob("*.whl")
    subprocess.run([pip, "install", "-qq", "--no-deps", "--force-reinstall", package], check=True)
    subprocess.run([pip, "check"], check=True)
    return pip.with_name("homecrew")


async def test_installed_outside_the_checkout_it_runs_the_demo(installed, idle_crew):
    demo = await asyncio.create_subprocess_exec(
        installed, "demo", "--json", cwd=idle_crew.home, env=idle_crew.environ, stdout=subprocess.PIPE
    )
    printed, _ = await demo.communicate()
    assert demo.returncode == 0
    assert {message["from"] for message in json.loads(printed)["messages"]} >= set(MEMBERS)
    assert list(idle_crew.home.glob("logs/team-demo-*.log"))
