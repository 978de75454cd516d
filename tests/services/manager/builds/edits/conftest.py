from contextlib import AsyncExitStack
from itertools import count

import pytest

from services.manager.builds import edits
from shared.models.chat import Completion
from tests.trees import tree_of


@pytest.fixture
async def project(tmp_path):
    """Makes a tree of the given files."""
    numbers = count()
    async with AsyncExitStack() as stack:
        yield lambda files: stack.enter_async_context(tree_of(tmp_path / str(next(numbers)), files))


@pytest.fixture
def changed(project):
    """The texts that a reply changes."""

    async def apply(files, reply, *, cut_off=False, **options):
        tree = edits.apply(
            await project(files), Completion(text=reply, model="m", cut_off=cut_off), **options
        )
        return {path: tree.text(path) for path in tree.changes}

    return apply
