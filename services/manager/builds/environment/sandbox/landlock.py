"""Landlock with seccomp, which needs no namespaces, no privilege and nothing installed."""

from contextlib import ExitStack

from landlockpy import AccessFS, AccessNet, Ruleset, Scope

from services.manager.builds.environment.sandbox.job import LINUX_SYSTEM, Job, Launch
from services.manager.builds.environment.sandbox.syscalls import filter_descriptor

READ_FILE = AccessFS.READ_FILE | AccessFS.EXECUTE
NEVER = AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV
DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")


class Landlock:
    name = "Landlock"
    remedy = (
        "use Linux 5.13 or newer with landlock in the kernel's lsm= list (in a container, Docker 23 or newer)"
    )

    def confine(self, job: Job, opened: ExitStack) -> Launch:
        closed = AccessNet.BIND_TCP if job.network else None
        rules = opened.enter_context(
            Ruleset(handled_net=closed, scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET)
        )
        for path in job.readable(LINUX_SYSTEM):
            rules.allow_path(path, READ_FILE | AccessFS.READ_DIR if path.is_dir() else READ_FILE)
        for device in DEVICES:
            rules.allow_path(device, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
        for folder in job.scratch.writable:
            rules.allow_path(folder, rules.handled_fs & ~NEVER)
        return Launch(job.command, rules.fileno(), filter_descriptor(rules.abi_version, job.network, opened))
