"""Making the edits that a model wrote, in whichever form: all of them, or none."""

import re
from collections.abc import Callable

from services.manager.builds.edits import rules
from services.manager.builds.edits.form import Refused, Target, never
from services.manager.builds.edits.lines import replaced, split
from services.manager.builds.edits.paths import resolve
from services.manager.builds.edits.reading import PLAIN, Edit, edits_in
from services.manager.builds.repository.outline import excerpt, parses
from services.manager.builds.repository.tree import Tree
from shared.models.chat import Completion

__all__ = ["Refused", "apply", "never", "replace", "write"]

_QUOTED = re.compile(r"""("[^"]{0,80}+"|'[^']{0,80}+')""")


def apply(
    tree: Tree,
    completion: Completion,
    *,
    expected: str | None = None,
    lines: tuple[int, int] | None = None,
    removable: Callable[[str], bool] = never,
    closed: bool = False,
) -> Tree:
    """`tree` itself if the reply holds no edit.

    `expected` is the file that was asked for, and `lines` the part of it to rewrite. `removable` says which
    definitions a block may drop by leaving them out. `closed` says that the reply was stopped at its last fence.
    """
    for edit in edits_in(completion, tree, expected, closed):
        # Again, since the reply's own new files can clash with each other.
        path = resolve(f"./{edit.path}", tree)
        if not edit.forms:
            tree = _deleted(tree, path)
            continue
        target = Target(path, _text(tree, path), lines if path == expected else None, removable)
        text = _edited(target, edit)
        tree = _written(tree, target, text)
        if path == expected:
            lines = target.with_text(text).shown
        if edit.moved_to and edit.moved_to != path:
            if edit.moved_to in tree:
                raise Refused(
                    f"{edit.moved_to} exists already. Give one file's path in both lines of the header."
                )
            tree = tree.with_files({path: None, resolve(f"./{edit.moved_to}", tree): tree.read(path)})
    return tree


def replace(tree: Tree, path: str, old: str, new: str) -> Tree:
    """`old` may be part of a line."""
    path = resolve(path, tree)
    target = Target(path, _text(tree, path))
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if old not in target.text and old.replace("\\n", "\n") in target.text:
        old, new = old.replace("\\n", "\n"), new if "\n" in new else new.replace("\\n", "\n")
    if old and (count := target.text.count(old)) > 1:
        raise Refused(f"The text is in {path} {count} times. Quote more around it.")
    if old and old in target.text:
        text = target.text.replace(old, new)
        if "\\n" in new and "\n" not in new and not parses(path, text):
            mended = target.text.replace(old, new.replace("\\n", "\n"))
            text = mended if parses(path, mended) else text
    else:
        text = replaced(target, split(old), split(new)).text
    return _written(tree, target, text)


def write(tree: Tree, path: str, content: str, removable: Callable[[str], bool] = never) -> Tree:
    path = resolve(path, tree, search=False)
    target, content = Target(path, _text(tree, path), None, removable), content.replace("\r\n", "\n")
    if "\\n" in content and "\n" not in content.strip():
        content = _with_line_ends(path, content)
    return _written(tree, target, _edited(target, Edit(path, content, PLAIN)))


def _with_line_ends(path: str, content: str) -> str:
    """For one line with backslash-n in it. Only those outside quotes can be line ends."""
    parts = _QUOTED.split(content)
    if not any("\\n" in part for part in parts[::2]):
        return content
    mended = "".join(part if n % 2 else part.replace("\\n", "\n") for n, part in enumerate(parts))
    if "\\n" in mended or not parses(path, mended):
        raise Refused(f"{path} has a backslash and an n where its lines should end. Send real line ends.")
    return mended


def _text(tree: Tree, path: str) -> str:
    if (text := tree.text(path)) is None and path in tree:
        raise Refused(f"{path} is a binary file, which cannot be edited. Leave it as it is.")
    return text or ""


def _edited(target: Target, edit: Edit) -> str:
    if edit.forms == PLAIN:
        if not edit.code.strip() and target.text.strip():
            raise Refused(f"The block for {target.path} is empty. Write its code, or delete it with a diff.")
        # Before a merge can leave out the very line that shows the fault.
        rules.check(target.path, target.text, edit.code)
    for form in edit.forms:
        if (text := form(target, edit.code)) is not None:
            return text
    cause = "is only part of it" if excerpt(target.path, edit.code) else "has a syntax error"
    raise Refused(
        f"The block for {target.path} {cause}. Write whole functions, the whole file, or SEARCH/REPLACE."
    )


def _written(tree: Tree, target: Target, text: str) -> Tree:
    rules.check(target.path, target.text, text)
    try:
        return tree.with_texts({target.path: text})
    except UnicodeEncodeError as error:
        character = error.object[error.start]
        raise Refused(f"The encoding of {target.path} has no {character}. Write it as an escape.") from error


def _deleted(tree: Tree, path: str) -> Tree:
    if path not in tree:
        raise Refused(f"There is no {path} to delete. Check the path.")
    return tree.with_files({path: None})
