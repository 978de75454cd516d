"""What the loop asks of a phase, and the repair step that all three use."""

import re
from collections.abc import Sequence
from typing import Protocol

from services.manager.builds.assignment import texts
from services.manager.builds.checks.evidence import Version
from services.manager.builds.job import Job
from services.manager.builds.toolchains.toolchain import Files
from services.manager.builds.writing import FILE_TOKENS, FUNCTION_TOKENS, Writing, write
from shared.builds import Check, PhaseName


class Phase(Protocol):
    name: PhaseName

    def rounds(self) -> int:
        """How many it gets, unless the order says."""

    def is_done(self, versions: list[Version]) -> bool: ...

    async def propose(self, versions: list[Version]) -> Files | None:
        """The next version's files, given this phase's versions so far. None if the round came to nothing."""

    def choose(self, versions: list[Version]) -> Version: ...


async def repair(
    job: Job, version: Version, faults: Sequence[Check], *, lively: bool = False
) -> Files | None:
    """Have CodeCrafter put faults right. The first try goes to the likeliest file; later ones are free."""
    work, sources = job.work, job.work.sources(version.files)
    output = "\n".join(fault.output for fault in faults)
    suspects = [path for path in version.broken if path in sources] or _implicated(job, sources, output)
    if lively and len(sources) > 1:
        suspects = []
    path = next(iter(sources if len(sources) == 1 else suspects), None)
    tests = {name: code for name, code in texts(version.files).items() if name in output}
    step = Writing(
        agent=job.crew.agent_for("generate"),
        system=job.prompts.system.generate,
        task=job.prompts.task("fix", path=path),
        message="Fix what fails.",
        shown=dict(sorted(sources.items(), key=lambda file: file[0] not in output)) | tests,
        path=path,
        checks=faults,
        lively=lively,
        tries=1 if work.stub else 2,
        max_tokens=FUNCTION_TOKENS if work.stub else FILE_TOKENS,
        stub=work.stub,
    )
    return await write(job, step, version.files)


def _implicated(job: Job, sources: dict[str, str], output: str) -> list[str]:
    """The one source that the output names, whose tests it names, or whose function it calls."""
    called = set(re.findall(r"(?m)^(?:[\w.]+\.)?(\w+)\(.* should ", output))
    found = [
        path
        for path, code in sources.items()
        if path in output
        or job.work.toolchain.test_path(path) in output
        or called & set(re.findall(r"(?:def|static \S+) (\w+)\(", code))
    ]
    return found if len(found) == 1 and job.work.toolchain.name != "web" else []
