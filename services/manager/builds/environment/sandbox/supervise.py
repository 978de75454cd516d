"""Running one confined command to its end, or to a limit."""

import asyncio
import os
import shutil
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from services.manager.builds.environment.sandbox.job import Job, Limit, Outcome, Sandbox
from shared.clock import Alarm

WARDEN = Path(__file__).with_name("warden.py")
CHECK_SECONDS = 0.2
THREADS_PER_PROCESS = 8


async def supervise(sandbox: Sandbox, job: Job) -> Outcome:
    free = shutil.disk_usage(job.scratch.root).free
    lifeline, held = os.pipe()
    with ExitStack() as opened, Alarm(job.seconds) as alarm:
        opened.callback(os.close, lifeline)
        hold = opened.enter_context(os.fdopen(held, "wb", buffering=0))
        warden = await _start(sandbox, job, lifeline)
        assert warden.stdin
        assert warden.stdout
        assert warden.stderr
        stopped: Limit | None = None

        def stop(limit: Limit) -> None:
            nonlocal stopped
            if not stopped and not hold.closed:
                stopped = limit
                hold.write(b".")

        async def collect(stream: asyncio.StreamReader) -> str:
            kept = bytearray()
            while chunk := await stream.read(1 << 16):
                kept += chunk
                if len(kept) > job.limits.output:
                    del kept[job.limits.output :]
                    stop("output")
            return kept.decode(errors="replace")

        ended = asyncio.gather(warden.wait(), collect(warden.stdout), collect(warden.stderr))
        try:
            if not warden.stdin.is_closing():  # It may have ended already, and uvloop refuses that write.
                warden.stdin.write(job.stdin.encode(errors="replace"))
            if not job.hold_stdin:
                warden.stdin.close()
            while not stopped and not (await asyncio.wait([ended], timeout=CHECK_SECONDS))[0]:
                if alarm.has_rung:
                    stop("time")
                elif limit := await asyncio.to_thread(_exceeded, warden.pid, job, free):
                    stop(limit)
        finally:
            # On cancellation too, the processes are gone before their folder is removed.
            hold.write(b".")
            code, stdout, stderr = await asyncio.shield(ended)
            warden.stdin.close()
            with suppress(ConnectionError):  # the program need not read its input
                await warden.stdin.wait_closed()
    return Outcome(code, stdout, stderr, alarm.elapsed, stopped)


async def _start(sandbox: Sandbox, job: Job, lifeline: int) -> asyncio.subprocess.Process:
    limits, temp = job.limits, str(job.scratch.temp)
    with ExitStack() as opened:
        launch = sandbox.confine(job, opened)
        descriptors = (lifeline, launch.ruleset, launch.seccomp)
        tasks = _tasks_running() + limits.processes * THREADS_PER_PROCESS
        numbers = (*descriptors, int(launch.guard_devices), limits.process_memory, limits.file_size, tasks)
        return await asyncio.create_subprocess_exec(
            *(
                sys.executable,
                "-I",
                "-S",
                WARDEN,
                ",".join(map(str, numbers)),
                job.scratch.root,
                *launch.command,
            ),
            cwd=job.scratch.project,
            env={"PATH": "/usr/bin:/bin", "HOME": temp, "TMPDIR": temp, "LANG": "C.UTF-8", **job.env},
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            pass_fds=[descriptor for descriptor in descriptors if descriptor >= 0],
            start_new_session=True,
        )


def _tasks_running() -> int:
    """The kernel's limit is on all that a user runs, so a job's share goes on top of what runs now."""
    if sys.platform == "linux":
        return int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
    return len(psutil.pids())


def _exceeded(warden: int, job: Job, free: int) -> Limit | None:
    """The kernel limits each process and file. This limits their sum."""
    try:
        processes = psutil.Process(warden).children(recursive=True)
    except psutil.Error:
        return None
    if len(processes) > job.limits.processes:
        return "processes"
    memory = 0
    for process in processes:
        with suppress(psutil.Error):
            memory += process.memory_info().rss
    if memory > job.limits.memory:
        return "memory"
    return "disk" if free - shutil.disk_usage(job.scratch.root).free > job.limits.disk else None
