"""One grade for every contender: its patch, put on a fresh copy of the task and tested in the sandbox."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import BaseModel

from benchmarks.repairs.tasks import Task, git
from services.manager.builds.environment.environment import Environment, Environments
from services.manager.builds.environment.toolchain import OTHER, toolchain_of
from services.manager.builds.repository.history import History
from services.manager.builds.repository.tree import Tree
from shared.settings import load_settings

SUITE_SECONDS = 120


class Grade(BaseModel):
    # It changed or removed a test or a runner's settings.
    changed_tests: bool = False
    # The whole suite passes, with the tests as the task gave them.
    passes: bool = False
    failures: list[str] = []
    # It is the true fix, and nothing else.
    exact: bool = False


@asynccontextmanager
async def opened(task: Task, folder: Path) -> AsyncIterator[tuple[Environment, Tree]]:
    """`folder` holds the task as `Task.make` left it."""
    names = [*_listed(git(folder, "ls-files", "-z")), *task.generated]
    toolchain = toolchain_of(names) or OTHER
    with tempfile.TemporaryDirectory() as top, await History(Path(top)).create() as history:
        tree = await Tree.at(history, await history.snapshot(folder, names))
        async with Environments(load_settings()).open(toolchain, checks=task.check) as environment:
            yield environment, tree


async def grade(task: Task, clones: Path, patch: bytes) -> Grade:
    if not patch:
        return Grade()
    with tempfile.TemporaryDirectory() as top:
        files = task.make(clones, folder := Path(top, "task"))
        async with opened(task, folder) as (environment, tree):
            changes = _applied(folder, patch)
            # A new conftest.py could decide the result as well as an edit to a test, so neither is kept.
            judges = set(filter(environment.toolchain.is_judge, changes))
            patched = tree.with_files({path: changes[path] for path in changes.keys() - judges})
            tested = await environment.test(patched, seconds=SUITE_SECONDS)
            passed = {case.id for case in tested.cases if case.status == "passed"}
            failures = [case.id for case in tested.cases if case.status == "failed"]
            # A patch to a manifest could leave the failing tests out of the run.
            failures += [
                case.id for case in tested.cases if case.id in task.failing and case.status == "skipped"
            ]
            if any(map(environment.toolchain.is_manifest, changes)):
                failures += [name for name in task.failing if name not in {*passed, *failures}]
            return Grade(
                changed_tests=any(path in tree for path in judges),
                passes=tested.ok and not failures,
                failures=failures,
                exact=changes.keys() == files.keys()
                and all(changes[path] == right.encode() for path, (_, right) in files.items()),
            )


def _applied(folder: Path, patch: bytes) -> dict[str, bytes | None]:
    git(folder, "update-index", "--refresh")
    git(folder, "apply", "--index", stdin=patch)
    paths = _listed(git(folder, "diff", "--cached", "--name-only", "--no-renames", "-z"))
    return {
        path: (folder / path).read_bytes() if (folder / path).is_file(follow_symlinks=False) else None
        for path in paths
    }


def _listed(output: bytes) -> list[str]:
    return output.decode().split("\0")[:-1]
