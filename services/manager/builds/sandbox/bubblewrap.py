"""Linux namespaces, in which nothing exists but what is mounted."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from services.manager.builds.sandbox.job import LINUX_SYSTEM, Job, Launch
from services.manager.builds.sandbox.syscalls import filter_descriptor


class Bubblewrap:
    name = "bubblewrap"
    remedy = "install the bubblewrap package and allow user namespaces"

    def confine(self, job: Job, opened: ExitStack) -> Launch:
        bwrap = shutil.which("bwrap")
        if not bwrap:
            raise FileNotFoundError("bwrap is not on PATH")
        seccomp = filter_descriptor(None, opened)
        command: list[str | Path] = [bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        command += ["--seccomp", str(seccomp), "--dev", "/dev"]
        for shared in ("/tmp", "/dev/shm"):
            command += ["--bind", job.scratch.temp, shared]
        for path in job.readable(LINUX_SYSTEM):
            if path != Path("/proc"):
                command += ["--ro-bind", path, path]
        command += ["--proc", "/proc", "--bind", job.scratch.root, job.scratch.root]
        # / and /dev are in memory, where files would escape the limit on disk use.
        for mount in ("/proc", "/dev", "/"):
            command += ["--remount-ro", mount]
        return Launch([*command, "--chdir", job.scratch.project, "--", *job.command], seccomp=seccomp)
