"""The parent of a confined command: limits it, starts it, and ends all that it started.

It is a script, outside the sandbox, that outlives a killed manager just long enough to clean up. It starts
once for every run, so it imports only what loads at once.
"""

import _thread
import ctypes
import os
import resource
import sys

SIGKILL = 9
PR_SET_PDEATHSIG, PR_SET_SECCOMP, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS = 1, 22, 36, 38
SECCOMP_MODE_FILTER = 2
LANDLOCK_RESTRICT_SELF, MOUNT_SETATTR = 446, 442
AT_RECURSIVE, MOUNT_ATTR_RDONLY = 0x8000, 1
CAPABILITY_VERSION_3 = 0x20080522
CANNOT_START = 126


class FilterProgram(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def call(function: str, *arguments: object) -> None:
    words = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*words):
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")


def restrict(ruleset: int, seccomp: int) -> None:
    instructions = os.read(seccomp, 1 << 16)
    call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    # Root gives up every capability, and with no new privileges it does not get them back at exec.
    call("capset", (ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)())
    call("syscall", LANDLOCK_RESTRICT_SELF, ruleset, 0)
    program = FilterProgram(len(instructions) // 8, instructions)
    call("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.byref(program), 0, 0)
    os.close(ruleset)
    os.close(seccomp)


def guard_devices() -> None:
    """In namespaces of this process's own, which bubblewrap's then start from."""
    group = os.getegid()
    call("unshare", 0x10000000 | 0x20000)  # CLONE_NEWUSER | CLONE_NEWNS
    for name, text in (("setgroups", "deny"), ("uid_map", "0 0 1"), ("gid_map", f"{group} {group} 1")):
        os.write(os.open(f"/proc/self/{name}", os.O_WRONLY), text.encode())
    call("syscall", MOUNT_SETATTR, -1, b"/dev", AT_RECURSIVE, (ctypes.c_uint64 * 4)(MOUNT_ATTR_RDONLY), 32)


def lower(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def end(target: int) -> None:
    """Kill a process, or a whole group where `target` is negative."""
    try:
        os.kill(target, SIGKILL)
    except OSError:  # It is gone, and macOS refuses a group that holds only the dead
        return


def main(numbers: str, scratch: str, command: list[str]) -> int:
    lifeline, ruleset, seccomp, devices, memory, file_size, tasks = map(int, numbers.split(","))
    linux = sys.platform == "linux"
    if linux:
        call("prctl", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    child = os.fork()
    if not child:
        try:
            os.close(lifeline)
            os.setpgid(0, 0)
            lower(resource.RLIMIT_CORE, 0)
            lower(resource.RLIMIT_FSIZE, file_size)
            lower(resource.RLIMIT_NPROC, tasks)
            if devices:
                guard_devices()
            if linux:
                lower(resource.RLIMIT_DATA, memory)
                call("prctl", PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0)
            if ruleset >= 0:
                restrict(ruleset, seccomp)
            os.execv(command[0], command)
        except OSError as error:
            print(f"Cannot start {command[0]}: {error}", file=sys.stderr, flush=True)
        finally:
            os._exit(CANNOT_START)

    abandoned = False

    def end_when_let_go() -> None:
        # The manager sends a byte to stop the job. The pipe closes without one when the manager dies.
        nonlocal abandoned
        abandoned = not os.read(lifeline, 1)
        end(child)

    _thread.start_new_thread(end_when_let_go, ())
    code = CANNOT_START
    try:
        while True:
            pid, status = os.wait()
            if pid == child:
                code = os.waitstatus_to_exitcode(status)
                end(-child)
    except ChildProcessError:
        if abandoned:
            os.execv("/bin/rm", ["rm", "-rf", scratch])
        return code if code >= 0 else 128 - code


if __name__ == "__main__":
    os._exit(main(sys.argv[1], sys.argv[2], sys.argv[3:]))
