"""The edits in a reply, each with its file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from services.manager.builds.edits import diff, functions, naming, search_replace, whole_file
from services.manager.builds.edits.form import Form, Refused
from services.manager.builds.edits.lines import joined, split, trimmed
from services.manager.builds.edits.paths import resolve
from services.manager.builds.edits.replies import CALL_START, Block, blocks, pair_end
from services.manager.builds.edits.search_replace import SEARCH
from services.manager.builds.repository.languages import fence_tag, implied_name, is_tag_of, suits
from services.manager.builds.repository.outline import excerpt, parses, structure
from services.manager.builds.repository.tree import Tree
from shared.models.chat import Completion

PLAIN: tuple[Form, ...] = (whole_file.edit, functions.edit, whole_file.edit_shown)
# In a larger project, the one file of a kind is seldom what a block with no name is for.
_SMALL_PROJECT = 20
_SHOWS_MORE = re.compile(r"(?i)\b(?:tests?|examples?|usage)\b")
_SHOWS_USE = re.compile(r"(?i)\W*+(?:(?:example|expected|sample) )?(?:output|usage|result|run it)\W*+")


@dataclass(frozen=True)
class Edit:
    path: str
    code: str
    # The forms that it may be in, in the order to try them. A file that is deleted has none.
    forms: tuple[Form, ...]
    is_named: bool = True
    moved_to: str | None = None


def edits_in(completion: Completion, tree: Tree, expected: str | None, closed: bool) -> list[Edit]:
    found, edits = list(blocks(completion.text, expected)), list[Edit]()
    if not found and expected and _is_bare_code(expected, completion.text):
        found = [Block("", expected, split(completion.text), not completion.cut_off, range(0))]
    for block in found:
        new = list(_edits(block, tree, expected, edits[-1].path if edits else None))
        needs_no_fence = len(block.span) == len(block.lines)
        ends_well = (closed or needs_no_fence) and not completion.cut_off and not block.nested
        if new and not block.closed and not ends_well:
            raise Refused(
                f"The reply ends in the middle of {new[-1].path}. Write less at once, and close the block."
            )
        edits += new
    # Beside a real edit, a block with no name and no function shows how to use the code.
    real = [edit.is_named or edit.forms != PLAIN or _defines(edit) for edit in edits]
    chosen = {edit.path: edit for edit in sorted(edits, key=lambda edit: len(edit.code))}
    edited = {edit.path for edit, is_real in zip(edits, real, strict=True) if is_real}
    return [
        edit
        for edit, is_real in zip(edits, real, strict=True)
        if is_real or (edit.path not in edited and edit is chosen[edit.path])
    ]


def _defines(edit: Edit) -> bool:
    found = excerpt(edit.path, edit.code) or structure(edit.path, edit.code)
    return any(one.kind != "data" for one in found.definitions)


def _is_bare_code(path: str, text: str) -> bool:
    is_page = fence_tag(path) == "html" and re.fullmatch(r"(?is)\s*+<!doctype.*</html>\s*", text)
    return bool(is_page) or (parses(path, text) and _defines(Edit(path, text, PLAIN)))


def _edits(block: Block, tree: Tree, expected: str | None, previous: str | None) -> Iterator[Edit]:
    lines = trimmed(block.lines)
    tag = "" if block.tag in ("diff", "patch") else block.tag
    name = naming.given(block.info, tag, block.heading, "".join(lines[:1]), tree, expected)
    searches = [n for n, line in enumerate(lines) if SEARCH.fullmatch(line)]
    if searches and (searches[0] == 0 or naming.label(lines[searches[0] - 1][:300], tree, expected)):
        n = 0
        while n < len(lines):
            if SEARCH.fullmatch(lines[n]):
                end = pair_end(lines, n)
                is_new = "".join(lines[n + 1 : n + 2]).startswith("=====")
                path = _path(name, tree, expected, previous, search=not is_new)
                yield Edit(path, joined(lines[n : end + 1]), (search_replace.edit,))
                n = end
            elif lines[n].strip() and not (name := naming.label(lines[n][:300], tree, expected)):
                raise Refused(f"`{lines[n][:80]}` is outside the SEARCH/REPLACE markers. Put it inside them.")
            n += 1
    elif (
        lines
        and (tag != block.tag or diff.starts_at(lines, 0))
        and fence_tag(name or "") not in ("diff", "patch")
    ):
        for old, new, code in diff.files(block.lines):
            if new == diff.NO_FILE:
                yield Edit(resolve(old, tree, expected), code, ())
            elif old == diff.NO_FILE:
                yield Edit(resolve(new, tree, expected, search=False), code, (diff.edit,))
            else:
                moved_to = resolve(new, tree, search=False) if old != new and old in tree else None
                path = _path(old if moved_to else new or name, tree, expected, previous)
                yield Edit(path, code, (diff.edit,), moved_to=moved_to)
    elif lines[1:] and "." in lines[0] and lines[0] in (name, expected):
        yield Edit(resolve(lines[0], tree, expected), joined(lines[1:]), PLAIN)
    elif name:
        yield Edit(resolve(name, tree, expected), joined(block.lines if lines else []), PLAIN)
    elif previous and _SHOWS_MORE.search(block.heading):
        return
    elif lines and not _SHOWS_USE.fullmatch(block.heading) and not _is_call(lines[:3]):
        code = joined(block.lines)
        if implied := implied_name(tag, code):
            yield Edit(resolve(implied, tree, expected), code, PLAIN)
        elif only := expected if expected and suits(tag, expected) else _only_file(tag, tree, expected):
            yield Edit(resolve(f"./{only}", tree), code, PLAIN, is_named=False)


def _is_call(lines: list[str]) -> bool:
    text = joined(lines).lstrip("[ \n").removeprefix("<tool_call>").lstrip()
    return bool(CALL_START.match(text) and re.search("arguments|parameter", text))


def _only_file(tag: str, tree: Tree, expected: str | None) -> str | None:
    if (
        expected
        or not tag
        or tag in ("text", "sh", "bash", "shell", "console")
        or len(tree.entries) > _SMALL_PROJECT
    ):
        return None
    found = [path for path in tree.names if is_tag_of(tag, path)]
    return found[0] if len(found) == 1 else None


def _path(
    name: str | None, tree: Tree, expected: str | None, previous: str | None, *, search: bool = True
) -> str:
    if name:
        return resolve(name, tree, expected, search=search)
    if path := previous or expected:
        return resolve(f"./{path}", tree)
    raise Refused("An edit does not say which file it is for. Put the file's path on the line above it.")
