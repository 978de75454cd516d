"""A command to confine, what came of it, and what each kind of sandbox must offer."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

import psutil

from services.manager.builds.environment.sandbox.scratch import Scratch

MIB = 1024 * 1024
Limit = Literal["time", "output", "memory", "processes", "disk"]

# Not the whole of /usr or /etc: containers keep applications in /usr/src, and /etc holds keys.
LINUX_SYSTEM = (
    *("/bin", "/lib", "/lib64", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/libexec", "/usr/share"),
    *("/usr/local/lib", "/nix/store", "/etc/alternatives", "/etc/ld.so.cache", "/etc/localtime"),
    *("/etc/mime.types", "/usr/local/bin", "/usr/include", "/usr/local/include", "/etc/ssl/openssl.cnf"),
)
NETWORK_FILES = (
    *("/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf", "/etc/ssl/certs", "/etc/ssl/cert.pem"),
    *("/etc/pki/tls/certs", "/etc/pki/ca-trust", "/usr/local/share/ca-certificates"),
)


@dataclass(frozen=True)
class Limits:
    memory: int = max(4096 * MIB, psutil.virtual_memory().total // 2)
    process_memory: int = 4096 * MIB
    file_size: int = 2048 * MIB
    disk: int = 16384 * MIB
    output: int = 64 * MIB
    processes: int = 512


@dataclass(frozen=True)
class Job:
    command: Sequence[str | Path]
    scratch: Scratch
    seconds: float
    # What it may read besides its scratch folder and the system's programs and libraries.
    reads: Sequence[Path] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: str = ""
    # Leave standard input open, as a person who has stopped typing does.
    hold_stdin: bool = False
    limits: Limits = Limits()
    # Only for getting packages.
    network: bool = False

    def readable(self, system: Sequence[str]) -> list[Path]:
        """The paths to allow: those that exist, and are not inside another."""
        system = (*system, *NETWORK_FILES) if self.network else system
        paths = {path for path in (*map(Path, system), *self.reads) if path.exists()}
        return sorted(path for path in paths if paths.isdisjoint(path.parents))


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    stdout: str
    stderr: str
    seconds: float
    # The limit that it was stopped at.
    stopped: Limit | None = None

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.stopped


@dataclass(frozen=True)
class Launch:
    command: Sequence[str | Path]
    # Descriptors of a Landlock ruleset and a seccomp filter. With a ruleset the warden applies both;
    # a filter alone is passed on to the command.
    ruleset: int = -1
    seccomp: int = -1
    # Whether the warden must first make /dev read-only.
    guard_devices: bool = False


class Sandbox(Protocol):
    name: str
    # What to do where it does not work.
    remedy: str

    def confine(self, job: Job, opened: ExitStack) -> Launch:
        """How to start `job` confined. Raises OSError where this kind is not to be had."""
