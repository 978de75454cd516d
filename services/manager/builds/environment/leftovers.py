"""Carrying the files that one run of a program leaves over to the next."""

from contextlib import suppress
from itertools import islice

from services.manager.builds.environment.results import Leftovers
from services.manager.builds.environment.sandbox.scratch import Scratch, read_plain
from services.manager.builds.environment.toolchain import Toolchain
from services.manager.builds.repository.history import Changes
from services.manager.builds.repository.tree import Tree

MOST_BYTES = 10_000_000
MOST_FILES = 1000


def lay_out(left: Leftovers, scratch: Scratch) -> None:
    for name in (*sorted(left.folders), *left.written):
        with suppress(OSError):
            if (path := scratch.root / name).resolve() != path:
                continue
            if name in left.folders:
                path.mkdir(parents=True)
            else:
                path.unlink() if (content := left.written[name]) is None else path.write_bytes(content)


def collect(left: Leftovers, scratch: Scratch, tree: Tree, changes: Changes, toolchain: Toolchain) -> None:
    left.written = {f"{scratch.project.name}/{path}": content for path, content in changes.items()}
    left.folders, room = set(), MOST_BYTES
    given = {scratch.project / name for name in tree.names}
    given |= {folder for path in given for folder in path.parents}
    found = (path for top in (scratch.project, scratch.temp) for path in top.rglob("*") if path not in given)
    new = (path for path in found if not path.is_symlink() and set(toolchain.outputs).isdisjoint(path.parts))
    with suppress(OSError, RecursionError):  # The code left locked or very deep folders.
        for path in islice(new, MOST_FILES):
            name = str(path.relative_to(scratch.root))
            if path.is_dir():
                left.folders.add(name)
            elif path.stat().st_size <= room and (content := read_plain(path)) is not None:
                left.written[name], room = content, room - len(content)
