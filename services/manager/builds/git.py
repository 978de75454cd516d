"""Running git on one project."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from shared.errors import Failed
from shared.text import one_line

TEAM = "Homecrew"
OWNER = "Project owner"
_QUIET = ("-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=", "-c", "commit.gpgSign=false")


@dataclass(frozen=True)
class Git:
    """None of the user's git set-up applies: no hooks, no signing, and never a repository further up."""

    folder: Path
    repository: Path

    async def text(self, *args: str, **variables: str) -> str:
        return os.fsdecode(await self.run(*args, **variables)).strip()

    async def names(self, *args: str, **variables: str) -> list[str]:
        """The entries that a command prints when it is given `-z`."""
        return list(filter(None, os.fsdecode(await self.run(*args, **variables)).split("\0")))

    async def head(self) -> str:
        """Empty before the first commit."""
        return await self.text("rev-list", "--max-count=1", "--ignore-missing", "HEAD")

    async def run(self, *args: str, **variables: str) -> bytes:
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_DIR": str(self.repository),
            "GIT_WORK_TREE": str(self.folder),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_AUTHOR_NAME": OWNER,
            "GIT_COMMITTER_NAME": TEAM,
            "EMAIL": "homecrew@localhost",
        }
        process = await asyncio.create_subprocess_exec(
            *("git", *_QUIET, *args),
            cwd=self.folder,
            env=environment | variables,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            # A git that is killed with the manager's process group leaves its lock behind for good.
            start_new_session=True,
        )
        finishing = asyncio.create_task(process.communicate())
        try:
            output, errors = await asyncio.shield(finishing)
        except asyncio.CancelledError:
            await finishing  # A git that is left running holds its lock against the next one.
            raise
        if process.returncode:
            cause = one_line(errors.decode(errors="replace"))[:300]
            raise Failed(f"git {args[0]} failed in {self.folder}: {cause} Put that right, then resume.")
        return output
