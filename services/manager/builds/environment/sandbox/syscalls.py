"""The seccomp filter: it closes what namespaces and Landlock leave open."""

import errno
import os
import socket
import tempfile
from contextlib import ExitStack, suppress
from functools import cache

from seccompy import Action, ArgCmp, CmpOp, Filter
from seccompy.syscalls import syscall_name

REFUSED = """
    ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd keyctl add_key request_key bpf
    perf_event_open userfaultfd syslog unshare setns mount open_by_handle_at fanotify_init ioprio_set
    shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink
    setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat file_setattr
""".split()  # noqa: SIM905
# A filter cannot see the arguments of these. Programs fall back on the older calls.
ABSENT = ("clone3", "openat2", "io_uring_setup", "io_uring_enter", "io_uring_register")
# These succeed and do nothing, so that copying a file or starting a daemon still works.
IGNORED = ("chown", "fchown", "lchown", "fchownat", "setpriority")
# Landlock does not guard modes or times, and a process that cannot leave its group ends with it.
IGNORED_UNDER_LANDLOCK = (
    *("chmod", "fchmod", "fchmodat", "fchmodat2", "utime", "utimes", "utimensat", "futimesat"),
    *("setsid", "setpgid"),
)
ONLY_ON_ITSELF = ("prlimit64", "sched_setaffinity", "sched_setattr", "sched_setparam", "sched_setscheduler")
SIGNALS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "pidfd_send_signal")

CLONE_NEWUSER = 0x10000000
SOCKET_TYPE = 0xF
F_SETOWN, F_SETOWN_EX, FIOSETOWN, SIOCSPGRP = 8, 15, 0x8901, 0x8902
FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR = 0x40086602, 0x401C5820
# The versions of Landlock that first guard truncation and signals.
TRUNCATE_ABI, SIGNAL_ABI = 3, 6


def filter_descriptor(landlock_abi: int | None, network: bool, opened: ExitStack) -> int:
    """A file that holds the filter for use with this version of Landlock, or with namespaces (None)."""
    file = opened.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.write(_program(landlock_abi, network))
    file.seek(0)
    return file.fileno()


def _equal(index: int, value: int, mask: int = 0xFFFFFFFF) -> ArgCmp:
    # The kernel reads 32 bits of these arguments, so the rest must not decide a match.
    return ArgCmp(index, CmpOp.MASKED_EQ, value, mask)


@cache
def _program(landlock_abi: int | None, network: bool) -> bytes:
    # The first rule that matches wins. A call with no name, which is a new one or one through the x32
    # interface, meets the default.
    rules = Filter(default=Action.ERRNO | errno.ENOSYS)
    known = set()
    for number in range(512):
        with suppress(ValueError):
            known.add(syscall_name(number))

    def refuse(name: str, *conditions: ArgCmp, error: int = errno.EPERM) -> None:
        if name in known:
            rules.errno(name, error, args=conditions)

    ignored = IGNORED if landlock_abi is None else IGNORED + IGNORED_UNDER_LANDLOCK
    for names, error in ((REFUSED, errno.EPERM), (ABSENT, errno.ENOSYS), (ignored, 0)):
        for name in names:
            refuse(name, error=error)
    for name in ONLY_ON_ITSELF:
        refuse(name, ArgCmp(0, CmpOp.NE, 0))
    refuse("clone", _equal(0, CLONE_NEWUSER, CLONE_NEWUSER))
    for request in (FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR):
        refuse("ioctl", _equal(1, request))

    if landlock_abi is None:
        # A network namespace holds these families. It does not hold all, such as vsock.
        for family in (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK):
            rules.allow("socket", args=[_equal(0, family)])
        refuse("socket")
    else:
        # Event loops and browsers need pairs of sockets. A datagram socket could send without connecting.
        for name in ("socketpair",) if network else ("socket", "socketpair"):
            for kind in (socket.SOCK_STREAM, socket.SOCK_SEQPACKET):
                rules.allow(name, args=[_equal(0, socket.AF_UNIX), _equal(1, kind, SOCKET_TYPE)])
        if network:
            rules.allow("connect")
            for family in (socket.AF_INET, socket.AF_INET6):
                rules.allow("socket", args=[_equal(0, family)])
        for name in ("socket", "socketpair", "connect", "accept", "accept4"):
            refuse(name)
        if landlock_abi < TRUNCATE_ABI:
            refuse("truncate")
            for name, flags in (("open", 1), ("openat", 2)):
                for mode in (os.O_RDONLY, os.O_ACCMODE):
                    refuse(name, _equal(flags, os.O_TRUNC | mode, os.O_TRUNC | os.O_ACCMODE))
        if landlock_abi < SIGNAL_ABI:
            for name in SIGNALS:
                refuse(name)
            for name, requests in (("fcntl", (F_SETOWN, F_SETOWN_EX)), ("ioctl", (FIOSETOWN, SIOCSPGRP))):
                for request in requests:
                    refuse(name, _equal(1, request))

    for name in sorted(known):
        rules.allow(name)
    return rules.program
