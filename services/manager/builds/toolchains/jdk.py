"""Finding the JDK, and running its compiler in the sandbox."""

import asyncio
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from services.manager.builds.sandbox.confinement import Confinement
from services.manager.builds.sandbox.job import Job
from services.manager.builds.sandbox.scratch import Scratch, scratch_copy
from services.manager.builds.toolchains import results
from services.manager.builds.toolchains.toolchain import COMPILE_SECONDS, Compiled, Files
from shared.errors import Unavailable

# Runs are short, so a quick start counts for more than peak speed.
JVM_FLAGS = (
    *("-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xms16m", "-Xmx512m"),
    *("-Djava.awt.headless=true", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8"),
    *("-Dstderr.encoding=UTF-8", "-Duser.language=en", "-Duser.country=US"),
)
ERRORS_SHOWN = 5
ERROR = re.compile(
    r"^(.+\.java):\d+: error: .*\n(?:(?!.+\.java:\d+: |\d+ (?:error|warning)|Note: ).*\n)*", re.M
)
POINTER = re.compile(r"^ *\^\n", re.MULTILINE)


@dataclass(frozen=True)
class Classes:
    result: Compiled
    # Each class file, by its path on the class path.
    files: dict[str, bytes]
    # What the compiler said of each broken source.
    errors: dict[str, str]


@dataclass(frozen=True)
class Jdk:
    home: Path

    def job(
        self, scratch: Scratch, tool: str, arguments: Sequence[str], seconds: float, jars: Sequence[Path] = ()
    ) -> Job:
        flags = [*JVM_FLAGS, f"-Djava.io.tmpdir={scratch.temp}", f"-Duser.home={scratch.temp}"]
        if tool != "java":
            flags = [f"-J{flag}" for flag in flags]
        # Linux distributions keep the JDK's settings in /etc, behind links.
        reads = [self.home, *Path("/etc").glob("java*"), *Path("/etc").glob("crypto-policies"), *jars]
        # The launcher finds its own library through /proc/self/exe, which a sandbox may not show.
        env = {"LD_LIBRARY_PATH": str(self.home / "lib")}
        return Job([self.home / "bin" / tool, *flags, *arguments], scratch, seconds, reads, env)

    async def compile(self, confinement: Confinement, sources: Files, jars: Sequence[Path]) -> Classes:
        async with scratch_copy(sources) as scratch:
            out = scratch.root / "classes"
            out.mkdir()
            options = ["-d", str(out), "-cp", ":".join(map(str, [out, *jars])), "-encoding", "UTF-8"]
            options += ["-g", "-proc:none", "-nowarn", "-Xlint:none"]
            paths = [str(scratch.project / path) for path in sorted(sources)]
            job = self.job(scratch, "javac", [*options, *paths], COMPILE_SECONDS, jars)
            outcome = await confinement.run(job)
            if outcome.ok:
                files = {
                    str(path.relative_to(out)): scratch.read(path) or b"" for path in out.rglob("*.class")
                }
                return Classes(Compiled(ok=True), files, {})
        said = POINTER.sub("", results.relative(outcome.stderr, scratch))
        found = list(ERROR.finditer(said))
        errors: dict[str, str] = {}
        for error in found:
            errors[error[1]] = errors.get(error[1], "") + error[0]
        output = "".join(error[0] for error in found[:ERRORS_SHOWN])
        if len(found) > ERRORS_SHOWN:
            output += f"and {len(found) - ERRORS_SHOWN} more errors"
        output = output or f"{said}{outcome.stdout}\n{results.why_it_ended(job, outcome)}"
        return Classes(Compiled(ok=False, output=results.shorten(output), broken=sorted(errors)), {}, errors)


async def find_jdk(java_home: str | None) -> Jdk:
    javac = shutil.which("javac", path=f"{java_home}/bin" if java_home else None)
    if javac:
        # The javac on PATH may be a link or a version manager's script, so it is asked where it lives.
        asked = await asyncio.create_subprocess_exec(
            *(javac, "-J-XshowSettings:properties", "-version"),
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
        )
        said = (await asked.communicate())[1].decode(errors="replace")
        home = re.search(r"^ *java\.home = (.+)$", said, re.MULTILINE)
        if home and Path(home[1], "bin", "javac").is_file():
            return Jdk(Path(home[1]).resolve())
    place = f"in JAVA_HOME ({java_home})" if java_home else "on PATH"
    raise Unavailable(
        f"There is no working javac {place}. Install a JDK, version 11 or newer "
        "(apt install default-jdk-headless, or brew install openjdk), or set JAVA_HOME to one."
    )
