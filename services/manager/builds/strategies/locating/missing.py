"""The place for a function that the tests call, and that does not exist."""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from services.manager.builds.environment.results import Case
from services.manager.builds.job import Job
from services.manager.builds.repository.outline import definitions
from services.manager.builds.repository.tree import Tree
from services.manager.builds.repository.words import identifiers, stem_of
from services.manager.builds.strategies.locating.place import Place


def missing_place(
    job: Job, tree: Tree, failing: Sequence[Case], texts: Mapping[str, str], places: Sequence[Place]
) -> list[Place]:
    """Beside the likest function of the class or file that the error names."""
    case = failing[0] if failing and not job.work.is_new else None
    found = re.search(job.work.toolchain.missing, case.message) if case else None
    name = next(filter(None, found.groups()), "") if found else ""
    if not (case and name and f"{name}(" in (tree.text(case.file) or case.message)):
        return []
    owners = identifiers(next(line for line in case.message.split("\n")[::-1] if name in line))
    # Unless the error names its owner, it must be one that the test calls as a function of the module.
    module, source = stem_of(case.file), tree.text(case.file) or ""
    is_plain = re.search(rf"(?:(?<![\w.])|\b{re.escape(module)}\.){name}\(", source)
    functions = [
        (p, one) for p, text in texts.items() for one in definitions(p, text) if one.kind == "function"
    ]
    beside = [
        (path, one)
        for path, one in functions
        if (one.qualified.rpartition(".")[0] or stem_of(path))
        in {*owners, *[module] * bool(is_plain and not one.is_member)}
    ]
    if not beside or any(one.name == name for _, one in beside):
        return []
    path, one = max(
        beside,
        key=lambda pair: (
            pair[1].qualified.rpartition(".")[0] in owners,
            SequenceMatcher(None, name, pair[1].name).ratio(),
        ),
    )
    return [
        Place(path, one.start, one.end, one, max(p.score for p in places) + 1 if places else 1, missing=name)
    ]
