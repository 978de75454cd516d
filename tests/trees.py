"""Versions of code for tests that need no team."""

from contextlib import asynccontextmanager

from services.manager.builds.repository.history import History
from services.manager.builds.repository.tree import Tree


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


@asynccontextmanager
async def tree_of(folder, files):
    """`files` are written to `folder`/owner, which stands for the owner's checkout."""
    (folder / "owner").mkdir(parents=True, exist_ok=True)
    put(folder / "owner", files)
    with await History(folder / "history").create() as history:
        yield await Tree.at(history, await history.snapshot(folder / "owner", files))
