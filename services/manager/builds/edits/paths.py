"""From the name that a model gave to a file of the project."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from services.manager.builds.edits.form import Refused
from services.manager.builds.repository.tree import Tree

_UNUSABLE = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff<>|*?"]|^(?:/|~|[A-Za-z]:)')
_LONGEST_PART = 255


def _folded(path: str) -> str:
    """As a file system that ignores case sees it."""
    return unicodedata.normalize("NFC", path).casefold()


class _Index:
    def __init__(self, paths: Iterable[str]) -> None:
        self.namesakes: dict[str, list[str]] = defaultdict(list)
        self.files: dict[str, str] = {}
        self.folders: dict[str, str] = {}
        for path in paths:
            self.files[_folded(path)] = path
            self.namesakes[unicodedata.normalize("NFC", path.rpartition("/")[2])].append(path)
            while (path := path.rpartition("/")[0]) and _folded(path) not in self.folders:
                self.folders[_folded(path)] = path


# Every version of a build has the same base, so its files are gone through once.
_indexes: dict[str, _Index] = {}


def _indexes_of(tree: Tree) -> tuple[_Index, _Index]:
    if not (index := _indexes.get(tree.base)):
        _indexes.clear()
        index = _indexes[tree.base] = _Index(tree.entries)
    return index, _Index(path for path in tree.changes if path in tree)


def namesakes(name: str, tree: Tree) -> set[str]:
    """The files with the same last part."""
    last = unicodedata.normalize("NFC", name.rpartition("/")[2])
    return {path for index in _indexes_of(tree) for path in index.namesakes.get(last, ()) if path in tree}


def resolve(name: str, tree: Tree, expected: str | None = None, *, search: bool = True) -> str:
    """With `search`, a name with no folder may mean a file in any."""
    if name not in tree:
        name = name.strip("*`'\" \t").replace("\\", "/")
    if name not in tree and not any("path" in index.folders for index in _indexes_of(tree)):
        name = re.sub(r"^/?path/to/(?:your/)?(?:project/)?", "", name)
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if (
        not parts
        or name.endswith("/")
        or (name not in tree and _UNUSABLE.search(name))
        or any(_folded(part).rstrip(". ") in ("", ".git", ".homecrew") for part in parts)
        or max(len(part.encode(errors="replace")) for part in parts) > _LONGEST_PART
        or len(name) > 4 * _LONGEST_PART
    ):
        raise Refused(f"{name[:80]!r} is not a usable name. Use a plain path inside the project.")
    if "/" not in name:
        found = namesakes(name, tree)
        if expected and _folded(expected.rpartition("/")[2]) == _folded(name):
            name = expected
        elif search and found and all("/" in path for path in found):
            if len(found) > 1:
                listed = ", ".join(sorted(found)[:5])
                raise Refused(
                    f"{name} could be any of {listed}. Give the whole path, or ./{name} for a new file."
                )
            name = found.pop()
        parts = name.split("/")
    return _spelled(parts, tree)


def _spelled(parts: list[str], tree: Tree) -> str:
    """As the project spells it, if nothing stands in its way."""
    if (whole := "/".join(parts)) in tree:
        return whole
    indexes, path = _indexes_of(tree), ""
    for n, part in enumerate(parts, 1):
        path = f"{path}/{part}" if path else part
        file = next((index.files[_folded(path)] for index in indexes if _folded(path) in index.files), None)
        folder = next(
            (index.folders[_folded(path)] for index in indexes if _folded(path) in index.folders), None
        )
        if file and file in tree.entries and not tree.entries[file].is_file:
            raise Refused(f"{file} is a link or a submodule, which cannot be changed. Change another file.")
        file = file if file and file in tree else None
        real = file or folder or path
        differs = unicodedata.normalize("NFC", real) != unicodedata.normalize("NFC", path)
        if differs or (folder if n == len(parts) else file):
            raise Refused(f"{whole} clashes with {real}. Use that path exactly, or another name.")
        path = real
    return path
