"""Running git so that nothing in a repository's configuration starts a program."""

import asyncio
import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from shared.errors import Failed
from shared.text import one_line

TEAM = "Homecrew"
OWNER = "Project owner"
FILE_MODE, PROGRAM_MODE = "100644", "100755"
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",
    "core.splitIndex=false",
    "core.quotePath=false",
    "commit.gpgSign=false",
    "protocol.allow=never",
)
# Through these git finds the user's own ignore list.
_USER_VARIABLES = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


class Entry(NamedTuple):
    mode: str
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


@dataclass(frozen=True)
class Git:
    folder: Path
    # By default the repository at `folder`, and never one further up.
    directory: Path | None = None
    # Whether the user's own configuration applies.
    as_user: bool = False

    @property
    def command(self) -> list[str]:
        return ["git", *(part for setting in _SETTINGS for part in ("-c", setting))]

    @property
    def environment(self) -> dict[str, str]:
        own = {name: os.environ[name] for name in _USER_VARIABLES if name in os.environ}
        own = own if self.as_user else {"GIT_CONFIG_NOSYSTEM": "1"}
        if not self.as_user:  # The same version is then always the same commit.
            own |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2000-01-01T00:00:00Z")
        if self.directory:
            own |= {"GIT_DIR": str(self.directory), "GIT_WORK_TREE": str(self.folder)}
        return own | {
            "PATH": os.environ.get("PATH", os.defpath),
            "GIT_CEILING_DIRECTORIES": str(self.folder.parent),
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_AUTHOR_NAME": TEAM,
            "GIT_COMMITTER_NAME": TEAM,
            "GIT_AUTHOR_EMAIL": "homecrew@localhost",
            "GIT_COMMITTER_EMAIL": "homecrew@localhost",
        }

    async def run(
        self, *args: str, stdin: bytes = b"", ok: Collection[int] = (0,), **variables: str
    ) -> bytes:
        process = await asyncio.create_subprocess_exec(
            *self.command,
            *args,
            cwd=self.folder,
            env=self.environment | variables,
            stdin=asyncio.subprocess.PIPE if stdin else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            # A git that is killed with the manager's process group leaves its lock behind for good.
            start_new_session=True,
        )
        finishing = asyncio.create_task(process.communicate(stdin or None))
        try:
            output, errors = await asyncio.shield(finishing)
        except asyncio.CancelledError:
            await finishing  # A git that is left running holds its lock against the next one.
            raise
        if process.returncode not in ok:
            cause = one_line(errors.decode(errors="replace"))[:300]
            raise Failed(f"git {args[0]} failed in {self.folder}: {cause} Put that right, then resume.")
        return output

    async def text(self, *args: str, stdin: bytes = b"", **variables: str) -> str:
        return os.fsdecode(await self.run(*args, stdin=stdin, ok=(0,), **variables)).strip()

    async def names(self, *args: str, **variables: str) -> list[str]:
        """The entries that a command prints when it is given `-z`."""
        listed = await self.run(*args, stdin=b"", ok=(0,), **variables)
        return list(filter(None, os.fsdecode(listed).split("\0")))

    async def resolve(self, name: str) -> str:
        """Empty if there is no such commit, as for HEAD before the first."""
        return await self.text("rev-list", "--max-count=1", "--ignore-missing", name, "--")

    async def entries(self, commit: str) -> dict[str, Entry]:
        rows = (row.partition("\t") for row in await self.names("ls-tree", "-r", "-z", commit))
        return {path: Entry(facts[:6], facts.rpartition(" ")[2]) for facts, _, path in rows}

    async def store(self, content: bytes) -> str:
        return await self.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content)


def listed(items: Iterable[str]) -> bytes:
    """Input for a command that is given `-z`."""
    return os.fsencode("".join(f"{item}\0" for item in items))
