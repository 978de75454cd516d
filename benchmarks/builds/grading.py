"""Running a contestant's code against tests, in the product's sandbox."""

from pathlib import Path

from benchmarks.builds.tasks import Sources
from services.manager.builds.toolchains.toolchain import Tested, Toolchain


def sources_in(folder: Path, toolchain: Toolchain) -> Sources:
    """The program alone. A contestant's own tests have no say in its grade."""
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: path.read_text(errors="replace")
        for name, path in found.items()
        if toolchain.is_source(name) and not name.startswith(".")
    }


async def grade(sources: Sources, tests: Sources, toolchain: Toolchain) -> Tested:
    return await toolchain.test(sources | tests, only=list(tests))
