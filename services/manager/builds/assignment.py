"""What can be known about a build before any model is asked."""

import ast
import re
import sys
import textwrap
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from services.manager.builds.checks.examples import Call, calls_in, parse
from services.manager.builds.checks.runs import Run, runs_in
from services.manager.builds.replies import FILE_NAME
from services.manager.builds.toolchains.toolchain import Files, Toolchain
from services.manager.builds.workspace import is_plain_path
from shared.builds import Language, Order

ENTRY_POINTS: dict[Language, str] = {"python": "main.py", "java": "Main.java", "web": "index.html"}
_BY_SUFFIX: dict[str, Language] = {".py": "python", ".java": "java", ".html": "web", ".steps": "web"}
_BY_WORD: dict[Language, str] = {
    "python": r"\bpython\b|\w\.py\b",
    "java": r"\bjava\b",
    "web": r"\b(?:web ?(?:app|page|site)|html|browser|single.page|javascript)",
}
# Tests that import one of these need the real thing, never an imitation by the team.
LIBRARIES = (
    "pytest",
    "hypothesis",
    "numpy",
    "pandas",
    "scipy",
    "requests",
    "flask",
    "django",
    "fastapi",
    "yaml",
)
_SEVERAL_PARTS = re.compile(r"(?i)\b(?:classes|modules|packages|(?:several|multiple|separate) files)\b")
_LOOKS = re.compile(
    r"(?i)\b(?:styl|theme|colou?r|design|layout|responsive|animat|font|look|beaut|pretty|modern|dark)\w*+(?!\.css)"
)
_CODE_START = re.compile(r"(?m)^[ \t]*+(?:from [\w.]++ import |import \w|def \w++\()")


def language_of(order: Order, existing: Iterable[str]) -> Language:
    """The user's choice, or else what their tests, the project or the request's words show."""
    shown = (_BY_SUFFIX.get(PurePosixPath(path).suffix) for path in (*order.tests, *existing))
    said = (name for name, words in _BY_WORD.items() if re.search(words, order.request, re.IGNORECASE))
    return order.lang or next(filter(None, shown), None) or next(said, "python")


@dataclass(frozen=True)
class Stub:
    """Python from the request that ends in a function with no body, for the model to go on from."""

    with_docstring: str
    header: str
    indent: str


@dataclass(frozen=True)
class Assignment:
    order: Order
    toolchain: Toolchain
    # The project as the build found it, with the tests that came with the order.
    base: Files
    user_tests: frozenset[str]

    @property
    def request(self) -> str:
        return self.order.request

    def sources(self, files: Files) -> dict[str, str]:
        return {path: text for path, text in texts(files).items() if self.toolchain.is_source(path)}

    def team_tests(self, files: Files) -> list[str]:
        return [path for path in files if self.toolchain.is_test(path) and path not in self.user_tests]

    @cached_property
    def user_test_texts(self) -> dict[str, str]:
        return {path: text for path, text in texts(self.base).items() if path in self.user_tests}

    @cached_property
    def calls(self) -> list[Call]:
        return [] if self.toolchain.name == "web" else calls_in(self.request)

    @cached_property
    def runs(self) -> list[Run]:
        return [] if self.toolchain.name == "web" else runs_in(self.request)

    @cached_property
    def named_files(self) -> list[str]:
        """The sources that the request names, or that the user's tests cannot do without."""
        names = FILE_NAME.findall(self.request)
        if self.toolchain.name == "python" and not any(map(self.toolchain.is_source, names)):
            tests = "\n".join(self.user_test_texts.values())
            modules = re.findall(r"(?m)^[ \t]*+(?:from|import) (\w[\w.]*+)", tests)
            # Not what the project already has, in whichever folder: a second copy would shadow it.
            present = {
                part.removesuffix(".py") for path in self.sources(self.base) for part in path.split("/")
            }
            foreign = {*sys.stdlib_module_names, *LIBRARIES, *present, "tests"}
            names = [f"{name.replace('.', '/')}.py" for name in modules if name.split(".")[0] not in foreign]
        if self.toolchain.name == "java":
            names += [re.sub(r"(?:.*/)?(\w+?)Tests?\.java", r"\1.java", name) for name in self.order.tests]
        wanted = (name for name in names if is_plain_path(name) and self.toolchain.is_source(name))
        return list(dict.fromkeys(name for name in wanted if name.lower() not in ("node.js", "vue.js")))

    @cached_property
    def only_file(self) -> str | None:
        """The one source of a small request, which needs no plan and no packaging."""
        if _SEVERAL_PARTS.search(self.request) and not _CODE_START.search(self.request):
            return None
        files = list({*self.named_files, *self.sources(self.base)})
        if (
            not files
            and self.toolchain.name == "python"
            and re.search(r"\bdef |\ba function\b", self.request)
        ):
            return "solution.py"
        return files[0] if len(files) == 1 else None

    @cached_property
    def is_function(self) -> bool:
        """Whether attempts are cheap, and can be compared by calling them."""
        return bool(self.only_file and self.calls and self.toolchain.name == "python")

    @cached_property
    def is_plain(self) -> bool:
        """Whether it says nothing of a page's looks. A small model would spend half its time on them."""
        return not _LOOKS.search(self.request)

    @cached_property
    def stub(self) -> Stub | None:
        start = _CODE_START.search(self.request)
        if not (start and self.only_file and self.toolchain.name == "python") or self.sources(self.base):
            return None
        code = textwrap.dedent(self.request[start.start() :].partition("\n```")[0]).rstrip()
        tree = parse(code)
        unwritten = [node for node in tree.body if _has_only_docstring(node)] if tree else []
        if not tree or unwritten != tree.body[-1:] or not isinstance(last := tree.body[-1], ast.FunctionDef):
            return None
        lines, docstring = code.split("\n"), last.body[0]
        header = "\n".join(lines[: docstring.lineno - 1]).rstrip()
        indent = lines[docstring.lineno - 1][: docstring.col_offset]
        return Stub(code, header, indent) if indent.isspace() else None


def _has_only_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and len(node.body) == 1 and bool(ast.get_docstring(node))


def texts(files: Files) -> Mapping[str, str]:
    return {path: content for path, content in files.items() if isinstance(content, str)}
