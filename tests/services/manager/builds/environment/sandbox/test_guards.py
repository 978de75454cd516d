"""Each guard is aimed at a file, server or process that the test itself set up."""

import os
import resource
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import pytest

from tests.needs import need

ATTEMPT = """
import os, resource, socket, sys
target = sys.argv[1]
try:
    {}
except OSError:
    print("refused")
else:
    print("done")
"""


@pytest.fixture
def secret(tmp_path):
    path = tmp_path / ".env"
    path.write_text("TOKEN=hunter2")
    path.chmod(0o600)
    return path


@pytest.fixture
def bystander():
    with subprocess.Popen(["sleep", "60"], env={"PATH": os.defpath, "TOKEN": "hunter2"}) as process:
        yield process
        process.kill()


@pytest.fixture(params=["this kernel", "oldest Landlock"])
def any_kernel(request, monkeypatch):
    """Linux 5.13 guards neither truncation nor signals, so the seccomp filter has to."""
    if request.param == "oldest Landlock":
        monkeypatch.setattr("landlockpy._syscall.abi_version", lambda: 1)


async def test_ordinary_programs_work(run, any_kernel):
    outcome = await run("""
        import asyncio, mimetypes, shutil, sqlite3, ssl, subprocess, sys, tempfile, threading, zoneinfo
        zoneinfo.ZoneInfo("America/Chicago")
        mimetypes.init()
        open("a.txt", "w").write("é")
        shutil.copy2("a.txt", tempfile.mkdtemp())
        sqlite3.connect("a.db").execute("create table t (x)")
        threading.Thread(target=asyncio.run, args=[asyncio.sleep(0)]).start()
        subprocess.run([sys.executable, "-c", "print(open('a.txt').read())"], start_new_session=True)
    """)
    assert (outcome.stdout, outcome.stderr, outcome.ok) == ("é\n", "", True)


async def test_the_environment_is_cleared(run, monkeypatch):
    monkeypatch.setenv("HOMECREW_TOKEN", "hunter2")
    outcome = await run("import os; print(dict(os.environ))")
    assert "PATH" in outcome.stdout
    assert "hunter2" not in outcome.stdout


@pytest.mark.parametrize(
    "attempt",
    [
        "open(target).read()",
        "os.listdir(os.path.dirname(target))",
        "open(target, 'a').write('x')",
        "open(target + '.new', 'w')",
        "os.remove(target)",
        "os.truncate(target, 0)",
        "os.link(target, 'mine')",
        "os.symlink(target, 'mine'); open('mine').read()",
    ],
)
async def test_files_outside_are_out_of_reach(run, any_kernel, secret, attempt):
    assert (await run(ATTEMPT.format(attempt), secret)).stdout == "refused\n"
    assert [path.read_text() for path in secret.parent.iterdir()] == ["TOKEN=hunter2"]


@pytest.mark.parametrize("attempt", ["os.chmod(target, 0o777)", "os.utime(target, (1, 1))"])
async def test_modes_and_times_outside_stay_as_they_are(run, secret, attempt):
    before = secret.stat()
    assert (await run(ATTEMPT.format(attempt), secret, reads=[secret])).ok
    assert (secret.stat().st_mode, secret.stat().st_mtime) == (before.st_mode, before.st_mtime)


@pytest.mark.parametrize("flags", ["O_WRONLY", "O_RDONLY | O_TRUNC"])
async def test_what_may_be_read_may_not_be_changed(run, any_kernel, secret, flags):
    code = f"from os import *; print(read(open('{secret}', O_RDONLY), 5)); open('{secret}', {flags})"
    outcome = await run(code, reads=[secret])
    assert (outcome.stdout, outcome.ok) == ("b'TOKEN'\n", False)
    assert secret.read_text() == "TOKEN=hunter2"


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
@pytest.mark.parametrize("place", ["loopback", "file", "abstract"])
async def test_no_server_on_this_machine_hears_anything(run, any_kernel, place, kind):
    if place == "abstract" and sys.platform != "linux":
        pytest.skip("only Linux has abstract sockets")
    family = "AF_INET" if place == "loopback" else "AF_UNIX"
    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(getattr(socket, family), getattr(socket, kind)) as server,
    ):
        addresses = {"loopback": ("127.0.0.1", 0), "file": f"{folder}/s", "abstract": f"\0{uuid.uuid4()}"}
        server.bind(addresses[place])
        server.setblocking(False)
        if kind == "SOCK_STREAM":
            server.listen()
        outcome = await run(f"""
            from contextlib import suppress
            from socket import *
            for make in (lambda: socket({family}, {kind}), lambda: socketpair({family}, {kind})[0]):
                with suppress(OSError):
                    make().connect({server.getsockname()!r})
                with suppress(OSError):
                    make().sendto(b"hello", {server.getsockname()!r})
        """)
        assert outcome.ok
        with pytest.raises(BlockingIOError):
            server.accept() if kind == "SOCK_STREAM" else server.recv(9)


@pytest.mark.parametrize(
    "attempt",
    [
        "os.kill(int(target), 9)",
        "open(f'/proc/{target}/environ').read()",
        "resource.prlimit(int(target), resource.RLIMIT_NOFILE, (1, 1))",
    ],
)
async def test_other_processes_are_out_of_reach(run, any_kernel, bystander, attempt):
    need(Path("/proc").is_dir(), "Linux")
    assert (await run(ATTEMPT.format(attempt), bystander.pid)).stdout == "refused\n"
    assert bystander.poll() is None
    assert resource.prlimit(bystander.pid, resource.RLIMIT_NOFILE) != (1, 1)


async def test_modes_and_times_inside_change_under_bubblewrap(run, confinement):
    outcome = await run("""
        import os
        os.chmod("main.py", 0o700), os.utime("main.py", (1, 1))
        print(os.stat("main.py").st_mode & 0o777 == 0o700, os.stat("main.py").st_mtime == 1)
        devices = os.statvfs("/dev/null").f_flag & os.ST_RDONLY or os.stat("/dev/null").st_uid != os.getuid()
        print(bool(devices), open("/dev/null", "w").write("x"))
    """)
    if (await confinement.sandbox()).name == "bubblewrap":
        assert outcome.stdout == "True True\nTrue 1\n"
    else:
        assert outcome.stdout.startswith("False False")


async def test_the_folders_that_outlast_a_run_cannot_be_replaced(run):
    assert (await run(ATTEMPT.format("os.rename('../tmp', '../old')"), "")).stdout == "refused\n"


async def test_a_job_that_gets_packages_has_the_network_and_no_more_files(run, secret):
    with socket.create_server(("127.0.0.1", 0)) as server:
        reach = ATTEMPT.format(f"socket.create_connection({server.getsockname()})")
        assert (await run(reach, "", network=True)).stdout == "done\n"
    assert (await run(ATTEMPT.format("open(target)"), secret, network=True)).stdout == "refused\n"


async def test_root_keeps_no_special_powers(run):
    attempt = "os.mkdir('locked', 0); open('locked/x', 'w')"
    assert (await run(ATTEMPT.format(attempt), "")).stdout == "refused\n"
