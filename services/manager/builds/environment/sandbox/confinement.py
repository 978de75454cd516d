"""The one door through which model-written code runs: the best sandbox that works here, or none at all."""

import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from pathlib import Path

from services.manager.builds.environment.sandbox.job import LINUX_SYSTEM, MIB, Job, Outcome, Sandbox
from services.manager.builds.environment.sandbox.scratch import scratch_folder
from services.manager.builds.environment.sandbox.supervise import supervise
from shared.errors import Unavailable
from shared.text import one_line

PROBE_SECONDS = 20
Turn = Callable[[], AbstractAsyncContextManager[object]]


def native_sandboxes() -> list[Sandbox]:
    """The kinds that this system may have, best first."""
    if sys.platform == "darwin":
        from services.manager.builds.environment.sandbox.seatbelt import Seatbelt

        return [Seatbelt()]
    from services.manager.builds.environment.sandbox.bubblewrap import Bubblewrap
    from services.manager.builds.environment.sandbox.landlock import Landlock

    return [Bubblewrap(), Landlock()]


class Confinement:
    def __init__(
        self, private: Sequence[Path] = (), kinds: Sequence[Sandbox] | None = None, turn: Turn = nullcontext
    ) -> None:
        """No job may be given a folder that holds one of the `private` paths. Each runs inside `turn()`."""
        self._turn = turn
        self._private = [path.resolve() for path in private]
        self._kinds = kinds
        self._found: Sandbox | None = None

    async def sandbox(self) -> Sandbox:
        """The first kind that runs a trivial command. A failure is not remembered, as it may get mended."""
        if self._found:
            return self._found
        problems = []
        for kind in native_sandboxes() if self._kinds is None else self._kinds:
            problem = await _probe(kind)
            if not problem:
                self._found = kind
                return kind
            problems.append(f"For {kind.name} ({problem}): {kind.remedy}.")
        raise Unavailable(" ".join(["Code is not run, since no sandbox works on this machine.", *problems]))

    async def run(self, job: Job) -> Outcome:
        for path in map(Path.resolve, job.readable(LINUX_SYSTEM)):
            for private in self._private:
                if private.is_relative_to(path):
                    raise Unavailable(
                        f"Code is not run, since it must read {path}, and that would show it {private}. "
                        "Keep the tools and your own files in separate folders."
                    )
        sandbox = await self.sandbox()
        try:
            async with self._turn():
                outcome = await supervise(sandbox, job)
        except (OSError, ValueError) as error:  # ValueError is a NUL in an argument
            raise Unavailable(
                f"Cannot start a command in {sandbox.name}: {error}. Check its arguments, and try again."
            ) from error
        # On a full disk sound code fails too, and must not be blamed.
        if shutil.disk_usage(job.scratch.root).free < MIB and outcome.stopped != "disk":
            raise Unavailable(
                f"Code cannot be checked, since {job.scratch.root.parent} is full. Make room there, or set TMPDIR."
            )
        return outcome


async def _probe(kind: Sandbox) -> str | None:
    try:
        async with scratch_folder() as scratch:
            outcome = await supervise(kind, Job(["/bin/sh", "-c", ":"], scratch, PROBE_SECONDS))
    except OSError as error:
        return str(error)
    return None if outcome.ok else one_line(outcome.stderr)[:200] or f"exit code {outcome.exit_code}"
