"""Linux namespaces, in which nothing exists but what is mounted."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path

from services.manager.builds.environment.sandbox.job import LINUX_SYSTEM, Job, Launch
from services.manager.builds.environment.sandbox.scratch import empty
from services.manager.builds.environment.sandbox.syscalls import filter_descriptor

HOSTS = Path(__file__).with_name("hosts")


class Bubblewrap:
    name = "bubblewrap"
    remedy = "install the bubblewrap package and allow user namespaces"

    def confine(self, job: Job, opened: ExitStack) -> Launch:
        bwrap = shutil.which("bwrap")
        if not bwrap:
            raise FileNotFoundError("bwrap is not on PATH")
        seccomp = filter_descriptor(None, job.network, opened)
        command: list[str | Path] = [bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
        command += ["--seccomp", str(seccomp), "--dev", "/dev"]
        command += ["--share-net"] if job.network else ["--hostname", "localhost"]
        # A new one each time: bubblewrap makes mount points in it, and would follow links that a job had left.
        empty(shared := job.scratch.root / "shared")
        command += ["--bind", shared, "/tmp", "--bind", shared, "/dev/shm"]
        for path in job.readable(LINUX_SYSTEM):
            if path != Path("/proc"):
                command += ["--ro-bind", path, path]
        for folder in job.scratch.writable:
            command += ["--bind", folder, folder]
        if not job.network:  # The private loopback needs its name.
            command += ["--ro-bind", HOSTS, "/etc/hosts"]
        command += ["--proc", "/proc"]
        # / and /dev are in memory, where files would escape the limit on disk use.
        for mount in ("/proc", "/dev", "/"):
            command += ["--remount-ro", mount]
        command += ["--chdir", job.scratch.project, "--", *job.command]
        # The devices are the machine's own, and root could change their modes.
        return Launch(command, seccomp=seccomp, guard_devices=os.geteuid() == 0)
