import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import landlockpy
import pytest

from services.manager.builds.environment.sandbox.confinement import Confinement
from services.manager.builds.environment.sandbox.job import Job
from services.manager.builds.environment.sandbox.scratch import Scratch, scratch_folder
from services.manager.builds.environment.sandbox.seatbelt import Seatbelt
from shared.errors import Unavailable
from tests.needs import need

# A manager in a process of its own, on a machine that the first argument changes.
MANAGER = """
import asyncio, errno, os, shutil, sys
from pathlib import Path
from seccompy import ArgCmp, CmpOp, Filter
from services.manager.builds.environment.sandbox import bubblewrap, supervise
from services.manager.builds.environment.sandbox.confinement import Confinement, Job, scratch_folder
from shared.errors import Unavailable

async def attempt():
    confinement = Confinement()
    async with scratch_folder() as scratch:
        (scratch.project / "mine").write_text("mine ")
        outcome = await confinement.run(Job(["/bin/cat", "mine", f"{folder}/secret"], scratch, 30))
    return outcome.stdout + (await confinement.sandbox()).name

machine, folder = sys.argv[1:]
asyncio.run(attempt())  # loads every module while root's files can still be read
if "ordinary user" in machine and os.getuid() == 0:
    supervise.WARDEN, sys.executable = Path(shutil.copy(supervise.WARDEN, folder)), "/usr/bin/python3"
    supervise.WARDEN.chmod(0o644)
    bubblewrap.HOSTS = Path(shutil.copy(bubblewrap.HOSTS, folder))
    os.setgid(65534)
    os.setuid(65534)
denied = Filter()
if "no namespaces" in machine:  # as Docker's default profile has it
    denied.errno("unshare", errno.EPERM)
    denied.errno("clone3", errno.ENOSYS)
    denied.errno("clone", errno.EPERM, args=[ArgCmp(0, CmpOp.MASKED_EQ, 0x10000000, 0x10000000)])
    denied.errno("mount", errno.EPERM)
if "no Landlock" in machine:
    denied.errno("landlock_create_ruleset", errno.ENOSYS)
if "no bwrap" in machine:
    os.environ["PATH"] = ""
denied.load()
try:
    print(asyncio.run(attempt()))
except Unavailable as error:
    print(error)
"""


def attempt_on(machine):
    need(sys.platform == "linux" and Path("/usr/bin/python3").exists(), "Linux with /usr/bin/python3")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "secret").write_text("hunter2")
        command = [sys.executable, "-c", MANAGER, machine, folder]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


@pytest.mark.parametrize(
    "machine", ["ordinary user", "no namespaces", "ordinary user, no namespaces", "ordinary user, no bwrap"]
)
def test_the_sandbox_that_works_is_found(machine):
    need(landlockpy.supported(), "Landlock")
    expected = {"mine Landlock"} if "no " in machine else {"mine Landlock", "mine bubblewrap"}
    assert attempt_on(machine) in expected


def test_with_no_sandbox_code_is_refused_and_the_remedy_is_named():
    said = attempt_on("no bwrap, no Landlock")
    assert said.startswith("Code is not run")
    assert "install the bubblewrap package" in said
    assert "Linux 5.13" in said


async def test_a_tool_whose_folder_holds_private_files_is_refused(tmp_path):
    async with scratch_folder() as scratch:
        with pytest.raises(Unavailable, match="would show it"):
            await Confinement([tmp_path / "home"]).run(Job(["/bin/sh"], scratch, 5, [tmp_path]))


async def test_a_command_that_cannot_start_says_why(confinement):
    async with scratch_folder() as scratch:
        outcome = await confinement.run(Job(["/bin/absent"], scratch, 30))
    assert not outcome.ok
    assert "/bin/absent" in outcome.stderr


def test_seatbelt_gets_paths_as_parameters_and_never_in_its_profile(tmp_path):
    tool = tmp_path / '")(allow default)'
    tool.mkdir()
    command = Seatbelt().confine(Job(["tool"], Scratch(tmp_path / "s"), 5, [tool]), ExitStack()).command
    assert "(deny default)" in command[2]
    assert "allow default" not in command[2]
    assert "network" not in command[2]
    assert any(part.endswith(f"={os.path.realpath(tool)}") for part in command)
