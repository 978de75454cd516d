"""Which writes are refused, and the reason that the model is given."""

import re
from pathlib import PurePosixPath

from services.manager.builds.assignment import LIBRARIES, Assignment
from services.manager.builds.toolchains.toolchain import Files
from services.manager.builds.workspace import is_plain_path
from shared.moderation.secrets import MASK

LARGEST_FILE = 200_000
# Each of these could make failing tests pass without touching them.
_STEERS_TESTS = re.compile(
    r"(?i)(?:^|/)(?:conftest\.py|_?pytest(?:\.|/)|unittest(?:\.py|/)|(?:site|user)customize\.|tox\.ini"
    r"|setup\.cfg|pyproject\.toml|junit-platform\.|org/junit/|run\.log$)"
)
_ELISION = re.compile(
    r"""(?imx)^[ \t]*+(?:\.\.\.[ \t]*+)?(?:\#|//|/\*|<!--)[ .(\[]*+(?:the\ )?(?:
      (?:rest|remainder)\ (?:of\ (?:the\ |your\ )?(?:\w+\ )?
                              (?:code|file|class|methods|functions|implementation)
                           |(?:is\ )?(?:unchanged|the\ same|as\ before))
    | (?:other|existing|previous|remaining)\ (?:code|methods|functions|imports)[ ]*+(?:\.\.\.|here|$|\))
    | .{0,60}\b(?:code|methods|functions|file|class|else)\ (?:is\ |are\ |remains?\ |stays?\ )?
        (?:unchanged|the\ same\W*$|as\ before|omitted)
    | (?:unchanged|same\ as\ before)\W*$ )"""
)
_DEFINITION = re.compile(
    r"(?m)^[ \t]*+(?:(?:async )?(?:def|class|function) (\w++)|public [\w<>\[\], ]{1,80} (\w++) ?\()"
)
_ASKS_TO_REMOVE = re.compile(
    r"(?i)\b(?:remove|delete|drop|rename|rewrite|replace|refactor|move|split|merge)\b"
)


def refusal(work: Assignment, files: Files, path: str, content: str, test_file: str | None) -> str | None:
    """`test_file` is the one file that a writer of tests may write. A writer of code may write no test."""
    if _clashes(path, files):
        return _unusable(path)
    if reason := out_of_bounds(work, path, test_file):
        return reason
    if len(content) > LARGEST_FILE:
        return f"{path} is too long. Split it up."
    if MASK in content and MASK not in work.request + str(work.base.get(path)):
        return f"{path} holds {MASK}. Write the real value, or read it from the environment."
    if re.search("[\0\ud800-\udfff]", content):
        return f"{path} holds characters that are not text. Write it again."
    before = work.base.get(path)
    before = before if isinstance(before, str) else ""
    if any(found[0] not in before for found in _ELISION.finditer(content)):
        return f"{path} leaves code out. Write the whole file, including the parts that stay the same."
    lost = _definitions(before) - _definitions(content)
    if lost and not _ASKS_TO_REMOVE.search(work.request):
        return f"{path} has lost {', '.join(sorted(lost))}. Write the whole file, and keep them."
    return None


def out_of_bounds(work: Assignment, path: str, test_file: str | None) -> str | None:
    """Why nothing at all may be written to this path."""
    if not is_plain_path(path):
        return _unusable(path)
    if path in work.user_tests or _STEERS_TESTS.search(path):
        return f"{path} is the user's, and cannot be changed."
    if test_file and path != test_file:
        return f"Write {test_file} and no other file."
    if not test_file and work.toolchain.is_test(path):
        return f"{path} is a test. Change the program, not its tests."
    if not test_file and _supports_tests(work, path):
        return f"{path} belongs to the user's tests. Change the program, not its tests."
    return None


def _unusable(path: str) -> str:
    return f"{path[:80]} is not a usable name. Use a plain path inside the project."


def _supports_tests(work: Assignment, path: str) -> bool:
    """A helper or a data file of the user's tests, or a stand-in for a library that they import."""
    file = PurePosixPath(path)
    if not work.user_tests:
        return False
    if path.startswith(("tests/", "test/", "src/test/")) or file.parts[0].removesuffix(".py") in LIBRARIES:
        return True
    is_data = path in work.base and not work.toolchain.is_source(path)
    return is_data and any(file.name in test for test in work.user_test_texts.values())


def _definitions(code: str) -> set[str]:
    return {"".join(names) for names in _DEFINITION.findall(code)}


def _clashes(path: str, files: Files) -> bool:
    """With a file where a folder is needed or the reverse, or with a name that differs only by case."""
    mine = PurePosixPath(path.lower())
    others = (PurePosixPath(other.lower()) for other in files if other != path)
    return any(mine.is_relative_to(other) or other.is_relative_to(mine) for other in others)
