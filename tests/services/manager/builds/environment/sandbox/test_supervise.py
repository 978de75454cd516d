import asyncio
import os
import sys
import uuid
from pathlib import Path

import psutil
import pytest

from services.manager.builds.environment.sandbox.job import MIB, Limits

DAEMON = """
import os, subprocess, sys, time
command = [sys.executable, "-c", "import time; time.sleep(60)", sys.argv[1] + "!"]
subprocess.Popen(command, start_new_session=True)
"""
MANAGER = """
import asyncio, sys
from services.manager.builds.environment.sandbox.confinement import Confinement, native_sandboxes
from services.manager.builds.environment.sandbox.confinement import Job, scratch_folder
async def main(kind, *arguments):
    async with scratch_folder() as scratch:
        kinds = [one for one in native_sandboxes() if one.name == kind]
        await Confinement(kinds=kinds).run(Job(["/usr/bin/python3", "-c", *arguments], scratch, 60))
asyncio.run(main(*sys.argv[1:]))
"""


@pytest.fixture
def mark():
    return uuid.uuid4().hex


def daemons(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if f"{mark}!" in (p.info["cmdline"] or ())]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


async def test_input_output_and_exit_code_pass_through(run):
    code = "import sys; print(len(sys.stdin.read())); sys.stderr.buffer.write(b'\\xff'); sys.exit(3)"
    outcome = await run(code, stdin="x" * 300_000)
    assert (outcome.stdout, outcome.stderr, outcome.exit_code) == ("300000\n", "\ufffd", 3)


async def test_input_that_is_never_read_does_no_harm(run):
    assert (await run("pass", stdin="x" * 3_000_000)).ok


async def test_time_is_limited_even_when_signals_are_ignored(run):
    outcome = await run("import signal\nsignal.signal(15, signal.SIG_IGN)\nwhile True: pass", seconds=0.3)
    assert (outcome.stopped, outcome.ok) == ("time", False)


async def test_output_is_limited(run):
    outcome = await run("while True: print('x' * 1000)", limits=Limits(output=MIB))
    assert (outcome.stopped, len(outcome.stdout)) == ("output", MIB)


async def test_one_large_allocation_fails(run):
    outcome = await run("b'x' * (300 << 20)", limits=Limits(process_memory=100 * MIB))
    assert "MemoryError" in outcome.stderr or outcome.stopped == "memory"


async def test_memory_is_limited_over_all_processes(run):
    code = "import os, time\nos.fork(); os.fork(); kept = b'x' * (40 << 20); time.sleep(60)"
    assert (await run(code, limits=Limits(memory=100 * MIB))).stopped == "memory"


async def test_processes_are_limited(run):
    code = "import os, time\nfor _ in range(4): os.fork()\ntime.sleep(60)"
    assert (await run(code, limits=Limits(processes=8))).stopped == "processes"


async def test_a_file_is_limited(run):
    outcome = await run("open('big', 'wb').write(bytes(2 << 20))", limits=Limits(file_size=MIB))
    assert "File too large" in outcome.stderr


async def test_all_files_together_are_limited(run):
    code = "import time\nfor n in range(900): open(str(n), 'wb').write(bytes(1 << 20)); time.sleep(0.01)"
    assert (await run(code, limits=Limits(disk=4 * MIB))).stopped == "disk"


async def test_a_daemon_ends_with_the_program(run, mark):
    assert (await run(DAEMON, mark)).ok
    assert not daemons(mark)


async def test_cancelling_ends_every_process_and_removes_the_copy(run, mark):
    task = asyncio.create_task(run(DAEMON + "time.sleep(60)", mark))
    await until(lambda: daemons(mark))
    copy = Path(daemons(mark)[0].cwd())
    assert copy.is_dir()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert not daemons(mark)
    assert not copy.exists()


async def test_killing_the_manager_ends_every_process_and_removes_the_copy(confinement, mark, tmp_path):
    kind = (await confinement.sandbox()).name
    manager = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", MANAGER, kind, DAEMON + "time.sleep(60)", mark),
        env={**os.environ, "TMPDIR": str(tmp_path)},
    )
    try:
        await until(lambda: daemons(mark))
    finally:
        manager.kill()
        await manager.wait()
    await until(lambda: not daemons(mark) and not any(tmp_path.iterdir()))


async def test_runs_leave_no_descriptor_open(run):
    await run("pass")
    before = psutil.Process().num_fds()
    outcomes = await asyncio.gather(*(run(f"print({n})") for n in range(6)))
    assert [outcome.stdout for outcome in outcomes] == [f"{n}\n" for n in range(6)]
    await until(lambda: psutil.Process().num_fds() <= before)
