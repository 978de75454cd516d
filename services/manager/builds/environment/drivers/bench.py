"""Running a toolchain's shell commands in the sandbox, with its programs and packages in sight."""

import asyncio
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from services.manager.builds.environment import packages
from services.manager.builds.environment.results import BrokenEnvironment
from services.manager.builds.environment.sandbox.confinement import Confinement
from services.manager.builds.environment.sandbox.job import Job, Outcome
from services.manager.builds.environment.sandbox.scratch import Scratch
from services.manager.builds.environment.toolchain import Toolchain
from shared.settings import Settings

# Scripts that run in the sandbox.
INSIDE = Path(__file__).resolve().parent.with_name("inside")
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


@dataclass
class Bench:
    toolchain: Toolchain
    settings: Settings
    confinement: Confinement
    scratch: Scratch
    # Where each program was found. It is shared between builds.
    programs: dict[str, Path]
    owner: Path | None = None
    reads: list[Path] = field(default_factory=list)
    # Shell variables for the toolchain's commands.
    variables: dict[str, object] = field(default_factory=dict)

    @property
    def environ(self) -> dict[str, str]:
        return {**os.environ, **self.settings.environ}

    @property
    def home(self) -> Path:
        return Path(self.environ.get("HOME") or Path.home())

    @property
    def tools(self) -> Path:
        """Code may read it, and only Homecrew writes it. Its bin/ comes first on PATH."""
        return self.scratch.root / "tools"

    async def find_programs(self) -> None:
        (self.tools / "bin").mkdir(parents=True)
        shared = (self.home, *self.home.parents, self.home / ".local", self.home / ".cargo")
        for name, question in self.toolchain.programs.items():
            if name not in self.programs:
                # What is on PATH may be a version manager's stand-in, so it is asked where the real one is.
                asked = await asyncio.create_subprocess_shell(
                    question,
                    cwd="/",
                    env=self.environ,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.DEVNULL,
                )
                found = Path(os.fsdecode((await asked.communicate())[0]).strip())
                if not found.is_file():
                    raise BrokenEnvironment(f"There is no working {name}. {self.toolchain.remedy}")
                self.programs[name] = found.resolve()
            program = self.programs[name]
            prefix = program.parent.parent
            is_shared = prefix in (*shared, Path("/usr"), Path("/usr/local"))
            self.reads += [program, prefix / "lib/node_modules"] if is_shared else [prefix]
            self.variables[f"{name.upper()}_HOME"] = prefix
        for pattern in self.toolchain.reads:
            for path in (self.home if pattern[0] == "~" else Path("/")).glob(pattern.lstrip("~/")):
                self.reads += [path, path.resolve()]
        self.variables["OWNER_HOME"] = self.home

    def job(
        self, command: str, seconds: float, *args: str, scratch: Scratch | None = None, **more: object
    ) -> Job:
        scratch = scratch or self.scratch
        values = {
            "CACHE": scratch.cache,
            "REPORTS": scratch.reports,
            "INSIDE": INSIDE,
            **self.variables,
            **more,
        }
        script = [f"{name}={shlex.quote(str(value))}" for name, value in values.items()]
        folders = [self.tools / "bin", *(self.programs[name].parent for name in self.toolchain.programs)]
        env = {"PATH": ":".join([*map(str, folders), SYSTEM_PATH]), "CI": "true", "NO_COLOR": "1"}
        shell = ["/bin/sh", "-c", "\n".join([*script, self.toolchain.setup, command]), "sh", *args]
        return Job(shell, scratch, seconds, [*self.reads, self.tools, INSIDE], env)

    async def run(self, command: str, seconds: float, *args: str, **options: Any) -> tuple[Job, Outcome]:
        job = replace(self.job(command, seconds, *args), **options)
        return job, await self.confinement.run(job)

    async def fetch(self, files: Mapping[str, bytes], command: str = "", args: Sequence[str] = ()) -> Path:
        """The folder that `command` leaves, which is kept for the next build with the same manifests."""
        command = command or self.toolchain.fetch
        target = self.fetched(files, command, args)

        def job_in(scratch: Scratch) -> Job:
            into = scratch.project / ".packages"
            return self.job(command, packages.FETCH_SECONDS, *args, scratch=scratch, PACKAGES=into)

        if not target.exists():
            settings = packages.network_settings(self.environ, self.home)
            try:
                await packages.fetch(target, files, job_in, settings, self.confinement.run)
            except (BrokenEnvironment, OSError) as error:
                raise BrokenEnvironment(f"{error}\n{self.toolchain.remedy}") from error
        self.reads.append(target)
        return target

    def fetched(self, files: Mapping[str, bytes], command: str, args: Sequence[str] = ()) -> Path:
        found = (self.programs[name] for name in self.toolchain.programs)
        tools = [f"{program} {program.stat().st_mtime}" for program in found]
        return packages.cache_folder(self.settings.cache_dir, shlex.join([command, *args, *tools]), files)
