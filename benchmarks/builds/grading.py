"""Running a contestant's code against tests, in the product's sandbox."""

import tempfile
from pathlib import Path

from benchmarks.builds.tasks import Sources
from services.manager.builds.environment.environment import Environments
from services.manager.builds.environment.results import Tested
from services.manager.builds.environment.toolchain import Toolchain
from shared.settings import load_settings
from tests.trees import tree_of


def sources_in(folder: Path, toolchain: Toolchain) -> Sources:
    """The program alone. A contestant's own tests have no say in its grade."""
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: path.read_text(errors="replace")
        for name, path in found.items()
        if toolchain.is_source(name) and not name.startswith(".")
    }


async def grade(sources: Sources, tests: Sources, toolchain: Toolchain) -> Tested:
    with tempfile.TemporaryDirectory() as folder:
        async with (
            tree_of(Path(folder), sources | tests) as tree,
            Environments(load_settings()).open(toolchain) as environment,
        ):
            return await environment.test(tree, list(tests))
