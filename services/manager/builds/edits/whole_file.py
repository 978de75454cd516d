"""A block that is the whole file, or else all the lines that the model was shown."""

import re

from services.manager.builds.edits.form import Refused, Target
from services.manager.builds.edits.lines import indent, joined, shifted, split, trimmed
from services.manager.builds.edits.source import Source, declared, lacking
from services.manager.builds.repository.outline import parses, structure

_KEYWORDS = {"import", "from", "as", "const", "require", "use"}


def edit(target: Target, code: str) -> str | None:
    old, new = (Source(text, structure(target.path, text)) for text in (target.text, code))
    if not trimmed(old.lines):
        return code
    if target.shown and not _reaches_beyond(target.shown, old.lines, new.lines):
        return None
    # The variables of a script are steps in it, not definitions that others use.
    is_script = old.statements and new.statements and all(one.kind == "data" for one in old.top)
    if (is_script or not old.top) and _is_rewrite(target, old.lines, new.lines):
        return code
    return code if old.top and _has_everything(target, old, new) else None


def edit_shown(target: Target, code: str) -> str | None:
    if not target.shown:
        return None
    lines, (first, last) = split(target.text), target.shown
    old, new = lines[first - 1 : last], trimmed(split(code))
    if filled := trimmed(old):
        start = first - 1 + old.index(filled[0])
        # By the first line where that is still the same, since a range may start deeper than it ends.
        same_start = filled[0].strip() == new[0].strip()
        levels = (
            min((indent(line) for line in (part[:1] if same_start else part) if line.strip()), key=len)
            for part in (new, filled)
        )
        lines[start : start + len(filled)] = shifted(new, *levels)
    else:
        lines[first - 1 : last] = new
    lost = lacking(structure(target.path, target.text).top, structure(target.path, joined(lines)).top)
    if names := [one.name for one in lost if not target.removable(one.name)]:
        cause = (
            f"lose {', '.join(names[:8])}" if parses(target.path, joined(lines)) else "have a syntax error"
        )
        raise Refused(f"{target.path} would {cause}. Write all of lines {first}-{last} again.")
    return joined(lines)


def _reaches_beyond(shown: tuple[int, int], old: list[str], new: list[str]) -> bool:
    """Whether it repeats most of what the model was not asked to rewrite."""
    inside = {line.strip() for line in old[shown[0] - 1 : shown[1]]}
    outside = {line.strip() for line in old} - inside - {""}
    return len(outside.intersection(map(str.strip, new))) * 2 > len(outside) or not outside


def _has_everything(target: Target, old: Source, new: Source) -> bool:
    lost = lacking(old.top, new.top)
    members = {one.name for one in declared(old.top)} - {one.name for one in old.top}
    has_bare_method = any(
        one.name in members and (one.is_member or indent(new.lines[one.header - 1])) for one in new.top
    )
    if has_bare_method or not all(target.removable(one.name) for one in lost):
        return False
    ours, theirs = ({re.split(r"\W", side.lines[n - 1])[0] for n in side.statements} for side in (old, new))
    # The team's own draft may lose a stray statement, but not its main guard.
    may_lose_statements = target.removable(target.path) and "if" not in ours
    if (ours and not theirs and not may_lose_statements) or _lacks_the_imports(old, new):
        return False
    has_opening_statement = bool(new.statements and new.top) and new.statements[0] < new.top[-1].start
    if (
        lost
        or (old.imports and new.imports)
        or ours & theirs - {""}
        or has_opening_statement
        or (ours and not theirs)
    ):
        return True
    # One function, with or without an example after it, is what an edit of that function looks like.
    if [one.kind for one in declared(new.top) if one.kind != "class"] == ["function"]:
        return "if" in theirs and not ours
    return bool(theirs) or old.top[0].start == 1 or new.top[0].start > 1


def _lacks_the_imports(old: Source, new: Source) -> bool:
    """Whether it uses the file's imports and repeats none, so that any of its own are additions."""
    had, has = (set(re.findall(r"\w+", " ".join(side.imports))) - _KEYWORDS for side in (old, new))
    return not had & has and bool(had.intersection(re.findall(r"\w+", joined(new.lines))))


def _is_rewrite(target: Target, old: list[str], new: list[str]) -> bool:
    old, new = ([line.strip() for line in lines if line.strip()] for lines in (old, new))
    if not new or target.removable(target.path) or (old[0], old[-1]) == (new[0], new[-1]):
        return True
    starts_late = new[0] != old[0] and new[0] in old and old[0] not in new
    ends_early = new[-1] != old[-1] and new[-1] in old and old[-1] not in new
    is_excerpt = (starts_late or ends_early) and len(old) - len(new) > 3
    return len(new) * 2 >= len(old) and not is_excerpt
