"""Which file a block is for."""

import re

from services.manager.builds.edits.paths import namesakes
from services.manager.builds.repository.languages import fence_tag, is_tag_of, suits
from services.manager.builds.repository.tree import Tree

_LABEL = re.compile(r"(?i)(?:[#>*-]++ |\d++[.)] )*+\**+((?:file(?: ?name)?|path)\**:\** *+)?(.+?)[:*]*")
_COMMENT = re.compile(r"(?i)\s*+(?:#|//|/\*|<!--) *+(?:file(?:name)?:)? *+(\S+\.\w+) *+(?:\*/|-->)?")
_FILE = re.compile(r"[^\s()=,;]*(?:\.[^\W\d]\w*|/[\w-]+)|[A-Z][a-z]+file|LICENSE|README|CODEOWNERS")
_MENTION = re.compile(r"`([^`]++)`|\*\*([^*`]++)\*\*|([^\s`*\"'(),;]++)")
_OFFERS = re.compile(
    r"(?i)\b(?:here|now|next|and|in|new|(?:updat|creat|chang|replac|sav)e[ds]?|(?:add|fix|edit)(?:ed)?|write|modif\w+)\b"
)
_ONLY_USES = re.compile(
    r"(?i)\b(?:(?:read|load|use|import|call|open|print|run)s?|from|like|output)\b[^.,]{0,16}$"
)


def label(line: str, tree: Tree, expected: str | None) -> str | None:
    """The name, if the line is nothing else."""
    if not (found := _LABEL.fullmatch(line.strip())):
        return None
    name = found[2].strip("*`'\": ")
    if not name or "`" in name or name == expected or namesakes(name, tree):
        return name if name and "`" not in name else None
    if " " in name:
        is_sentence = line.endswith(":") or _OFFERS.search(name) or namesakes(name.split()[-1], tree)
        is_marked = (
            found[1] or found[2].strip("*").startswith("`") or (not is_sentence and name.count(" ") < 3)
        )
        return name if is_marked and _FILE.fullmatch(name.split()[-1]) else None
    return name if found[1] or _FILE.fullmatch(name) else None


def given(info: str, tag: str, heading: str, first: str, tree: Tree, expected: str | None) -> str | None:
    """From the fence, the line above it or a comment that opens the block. A mere mention names nothing."""
    in_fence = re.sub(r"^[\w+#-]++[ :]++(?:\w+=)?", "", info)
    if in_fence.lower() not in ("makefile", "dockerfile") and (name := label(in_fence, tree, expected)):
        return name
    comment = _COMMENT.fullmatch(first)
    for name in (label(heading, tree, expected), comment and comment[1]):
        # A script may have no suffix, whatever its language.
        if name and (suits(tag, name) or not fence_tag(name)) and (is_tag_of(tag, name) or name in heading):
            return name
    names = set()
    for found in _MENTION.finditer(heading):
        name, before = (found[1] or found[2] or found[3]).rstrip(".:"), heading[: found.start()]
        if not name or not suits(tag, name) or _ONLY_USES.search(before):
            continue
        is_last = not heading[found.end() :].strip(" .:") or not found[3]
        is_new = is_last and _FILE.fullmatch(name) and (is_tag_of(tag, name) or not found[1])
        is_old = name == expected or (_FILE.fullmatch(name) and namesakes(name, tree))
        if (is_old or is_new) and (_OFFERS.search(before) or (is_tag_of(tag, name) and not expected)):
            names.add(name)
    return names.pop() if len(names) == 1 else None
