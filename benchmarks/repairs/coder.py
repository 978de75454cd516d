"""A scripted coder that knows the true fix, but edits only lines that it has been shown."""

import difflib
import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from tests.scripted_ollama import text_of


class Edit(NamedTuple):
    path: str
    line: int
    search: str
    replace: str


class Coder:
    def __init__(self) -> None:
        self.files: dict[str, tuple[str, str]] = {}

    def __call__(self, request: dict[str, Any]) -> str:
        prompt = text_of(request)
        if not prompt.startswith("You are an expert"):
            return "APPROVED"
        edits = [edit for path, texts in self.files.items() for edit in _edits(path, *texts)]
        if unseen := [edit for edit in edits if edit.search not in prompt]:
            ranges = ({"path": e.path, "start": e.line, "end": e.line + e.search.count("\n")} for e in unseen)
            return "\n".join(json.dumps({"name": "read_file", "arguments": one}) for one in ranges)
        return edit_blocks(self.files)


def edit_blocks(files: dict[str, tuple[str, str]]) -> str:
    return "\n\n".join(
        f"{path}\n```\n<<<<<<< SEARCH\n{edit.search}\n=======\n{edit.replace}\n>>>>>>> REPLACE\n```"
        for path, texts in files.items()
        for edit in _edits(path, *texts)
    )


def _edits(path: str, wrong: str, right: str) -> Iterator[Edit]:
    """With the least context that makes each one unique."""
    old, new = wrong.split("\n"), right.split("\n")
    for context in range(1, 30):
        edits = []
        for group in difflib.SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(context):
            search, replace = old[group[0][1] : group[-1][2]], new[group[0][3] : group[-1][4]]
            while search and replace and not (search[0].strip() or replace[0].strip()):
                search, replace = search[1:], replace[1:]
            while search and replace and not (search[-1].strip() or replace[-1].strip()):
                search, replace = search[:-1], replace[:-1]
            text = "\n".join(search)
            edits.append(
                Edit(path, wrong.partition(text or "\0")[0].count("\n") + 1, text, "\n".join(replace))
            )
        if all(edit.search.strip() and wrong.count(edit.search) == 1 for edit in edits):
            break
    yield from edits
