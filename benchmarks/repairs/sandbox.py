"""Where a peer works. It sees neither the clones, which hold the answers, nor any network."""

import asyncio
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.repairs import relay

SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd")
# For each process. Some failing tests eat memory without end.
MEMORY = 3 * 2**30
PYTHON = Path(sys.executable).resolve()


@dataclass
class Sandbox:
    # Only these two can be written.
    project: Path
    home: Path
    reads: list[Path] = field(default_factory=lambda: [PYTHON.parent.parent, Path(relay.__file__)])
    programs: list[Path] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)

    def add_programs(self, folder: Path) -> None:
        """`folder` is the bin/ of an installation."""
        self.reads.append(folder.parent)
        self.programs.append(folder)

    async def run(self, command: Sequence[str | Path], seconds: float, log: Path) -> int | None:
        """Its exit code, or None if it was stopped at the limit."""
        (self.home / "tmp").mkdir(parents=True, exist_ok=True)
        walls: list[str | Path] = ["--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
        walls += ["--dev", "/dev", "--proc", "/proc", "--bind", self.home / "tmp", "/tmp"]
        for path in (*SYSTEM, *self.reads):
            walls += ["--ro-bind-try", path, path]
        for path in (self.project, self.home):
            walls += ["--bind", path, path]
        for mount in ("/proc", "/dev", "/"):
            walls += ["--remount-ro", mount]
        search = ":".join([*map(str, self.programs), "/usr/local/bin:/usr/bin:/bin"])
        plain = {"LANG": "C.UTF-8", "CI": "true", "NO_COLOR": "1", "PYTHONUNBUFFERED": "1"}
        with log.open("w") as output:
            process = await asyncio.create_subprocess_exec(
                *("prlimit", f"--data={MEMORY}", "bwrap", *walls, "--chdir", self.project, "--", *command),
                env={"PATH": search, "HOME": str(self.home), **plain, **self.variables},
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            with suppress(TimeoutError):
                return await asyncio.wait_for(process.wait(), seconds)
            return None
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()

    async def run_with_model(
        self, command: Sequence[str | Path], seconds: float, log: Path, port: int
    ) -> int | None:
        """The local `port` answers inside at `relay.PORT`."""
        socket = self.home / "model.sock"
        server = await asyncio.start_unix_server(
            relay.joined_to(lambda: asyncio.open_connection("127.0.0.1", port)), socket
        )
        try:
            return await self.run([PYTHON, "-I", relay.__file__, socket, *command], seconds, log)
        finally:
            server.close()
            server.close_clients()
