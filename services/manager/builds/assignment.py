"""What can be known about a build before any model is asked."""

import ast
import re
import textwrap
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from services.manager.builds import edits
from services.manager.builds.edits.paths import resolve
from services.manager.builds.environment.toolchain import Toolchain
from services.manager.builds.repository.outline import python_module
from services.manager.builds.repository.tree import Tree
from shared.builds import Order

# What stands for a docstring in the start that a model is given.
SHORT_DOCSTRING = '"""As described above."""'
_FILE_NAME = re.compile(r"(?<![\w./\\-])(?:[\w./-]{0,200}\w\.[a-z]{1,5}|(?i:readme|changelog))\b(?![(/])")
# What stands before the name of a file that is to be written, and before one that is only spoken of.
_WRITES = re.compile(
    r"(?i)\b(?:in|into|to|update|edit|change|modify|write|create|add|and|also)"
    r"(?: (?:the|an?|new|short|file|module|project's))*+ [`*\"']*$"
)
_REFERS = re.compile(
    r"(?i)(?<![\w-])(?:as|like|see|per|according|follow(?:s|ing)?|reads?|reading|from|described|shown|similar|not"
    r"|never|without|leave|saves?|exports?|converts?|e\.g)\b|n't"
)
_STANDARD_DOCUMENT = re.compile(r"(?i)(?:^|/)(?:readme|changelog)[^/]*$")
_SAYS = re.compile(r"[`*]* (?:says|shows|describes|promises|claims|lists|explains)\b")
_JUDGE_NAME = re.compile(r"(?i)test|check|spec|verify|(?:^|/)(?:gnu)?(?:make|just)file$")
_ASSERTS = re.compile(r"\b(?:grep|diff|cmp|test) |\[ ")
_CLAUSE_END = re.compile(r"[\n;:]|[.,] | and (?=\w+ )")
_SEVERAL_PARTS = re.compile(r"(?i)\b(?:classes|modules|packages|(?:several|multiple|separate) files)\b")
_LOOKS = re.compile(
    r"(?i)\b(?:styl|theme|colou?r|design|layout|responsive|animat|font|look|beaut|pretty|modern|dark)\w*+(?!\.css)"
)
_CODE_START = re.compile(r"(?m)^[ \t]*+(?:from [\w.]++ import |import \w|def \w++\()")
# Up to the name of what is to go. In "remove the loop from parse", parse stays.
_REMOVES = (
    r"(?i:\b(?:remove|delete|drop|rename|replace|inline|merge|move|rid of))"
    r"(?:[^\w.\n]++(?!(?:in|from|to|with|like|that|which)\b)[\w.]++){0,6}?[^\w\n]++"
)


@dataclass(frozen=True)
class Stub:
    """Code from the request that ends in a function with no body, for the model to go on from."""

    with_docstring: str
    header: str
    indent: str

    @property
    def start(self) -> str:
        """The request has just shown the docstring, and reading it again takes as long as writing the body."""
        return f"{self.header}\n{self.indent}{SHORT_DOCSTRING}"


@dataclass(frozen=True)
class Assignment:
    order: Order
    toolchain: Toolchain
    # The code as the build found it, with the tests that came with the order.
    base: Tree
    given_tests: Collection[str] = ()
    # The commands that test it, where its toolchain's own does not.
    checks: Sequence[str] = ()
    # Submodules, each with a final /, and the owner's files that no model sees.
    nested: Sequence[str] = ()
    hidden: Collection[str] = ()
    # What the team wrote in a project's earlier builds, and their requests, each with whether it was verified.
    teams_files: Collection[str] = ()
    earlier: Sequence[tuple[str, bool]] = ()

    @property
    def request(self) -> str:
        return self.order.request

    @cached_property
    def _base_sources(self) -> list[str]:
        return list(filter(self.toolchain.is_source, self.base.names))

    @property
    def is_new(self) -> bool:
        return not (self.order.repo or self._base_sources)

    def sources(self, tree: Tree) -> list[str]:
        added = [path for path in tree.changes if path not in self.base and self.toolchain.is_source(path)]
        return [path for path in (*self._base_sources, *added) if path in tree]

    def new_tests(self, tree: Tree) -> list[str]:
        return [path for path in tree.changes if path not in self.base and self.toolchain.is_test(path)]

    def is_judge(self, path: str) -> bool:
        return self.toolchain.is_judge(path) or (
            path in self.check_scripts and bool(_JUDGE_NAME.search(path))
        )

    @cached_property
    def check_scripts(self) -> set[str]:
        """The files that a check names, unless it goes on to judge their output and they are not named like tests."""
        found = set()
        for check in self.checks:
            named = {word.removeprefix("./") for word in re.findall(r"[\w./-]+", check)}
            named |= {"Makefile", "makefile", "GNUmakefile"} if "make" in named else set()
            named |= {"justfile", "Justfile"} if "just" in named else set()
            is_program = bool(_ASSERTS.search(check))
            found |= {
                path for path in named if path in self.base and (_JUDGE_NAME.search(path) or not is_program)
            }
        return found

    def may_remove(self, name: str) -> bool:
        """Whether the request asks to be rid of this definition."""
        return bool(re.search(rf"{_REMOVES}(?:\w+\.)?{re.escape(name.rpartition('.')[2])}\b", self.request))

    def removable(self, tree: Tree) -> Callable[[str], bool]:
        """What a block may drop by leaving it out: that, and the text of a file that is the team's own draft."""
        return lambda name: (name in tree.changes and name not in self.base) or self.may_remove(name)

    def check_edits(self, before: Tree, after: Tree) -> Tree:
        """Raises `Refused` unless each file that differs is the team's to change."""
        for path in {*before.changes, *after.changes}:
            if before.read(path) != after.read(path) and (reason := self.why_untouchable(path)):
                raise edits.Refused(reason)
        return after

    def why_untouchable(self, path: str) -> str | None:
        if path.startswith(tuple(self.nested)):
            return f"{path} belongs to a submodule, which is left as it is."
        if path in self.hidden or any(f"{folder}/" in self.hidden for folder in PurePosixPath(path).parents):
            return f"{path} is ignored by git or private, and is left as it is."
        is_new_test = path not in self.base and self.toolchain.is_test(path)
        is_released = (path in self.teams_files or path in self._targets) and not self.order.fix
        if path in self.given_tests or (self.is_judge(path) and not (is_new_test or is_released)):
            return f"{path} belongs to the tests, which decide. Change the program, not its tests."
        return None

    @cached_property
    def named_files(self) -> list[str]:
        """Those that the request names, whether or not they exist."""
        return list(dict.fromkeys(path for path, _ in self._mentions))

    @cached_property
    def wanted_files(self) -> list[str]:
        """Those that must be written or changed for the request to be met."""
        is_source, targets = self.toolchain.is_source, self._targets
        documents = [path for path in targets if self._is_document(path) and not self.order.fix]
        if self.is_new:
            tests = [self.base.text(path) or "" for path in self.given_tests]
            named = list(filter(is_source, self.named_files))
            return [*(named or self.toolchain.needed_by(tests, self.base)), *documents]
        sources = [path for path in targets if is_source(path) and not self.order.fix]
        # A single file that exists says where a fault shows, and its cause may lie elsewhere.
        return [*(path for path in sources if path not in self.base or len(sources) > 1), *documents]

    @cached_property
    def only_file(self) -> str | None:
        """The one source of a small project, which needs no plan and no packaging."""
        if self.order.repo or (_SEVERAL_PARTS.search(self.request) and not _CODE_START.search(self.request)):
            return None
        files = list({*filter(self.toolchain.is_source, self.wanted_files), *self._base_sources})
        if not files and re.search(r"\bdef |\ba function\b", self.request):
            return self.toolchain.function_file or None
        return files[0] if len(files) == 1 else None

    @cached_property
    def is_plain(self) -> bool:
        """Whether it says nothing of a page's looks. A small model would spend half its time on them."""
        return not _LOOKS.search(self.request)

    @cached_property
    def stub(self) -> Stub | None:
        start = _CODE_START.search(self.request)
        if not (start and self.only_file and self.toolchain.function_file and self.is_new):
            return None
        code = textwrap.dedent(self.request[start.start() :].partition("\n```")[0]).rstrip()
        tree = python_module(code)
        unwritten = [node for node in tree.body if _has_only_docstring(node)] if tree else []
        if not tree or unwritten != tree.body[-1:] or not isinstance(last := tree.body[-1], ast.FunctionDef):
            return None
        lines, docstring = code.split("\n"), last.body[0]
        header = "\n".join(lines[: docstring.lineno - 1]).rstrip()
        indent = lines[docstring.lineno - 1][: docstring.col_offset]
        return Stub(code, header, indent) if indent.isspace() else None

    def _is_document(self, path: str) -> bool:
        """One that does not exist may be what the program is to write."""
        return bool(_STANDARD_DOCUMENT.search(path)) or (
            path in self.base and path.endswith((".md", ".rst", ".adoc"))
        )

    @cached_property
    def _targets(self) -> list[str]:
        found = []
        for path, before in self._mentions:
            is_asked_for = _WRITES.search(before) or _STANDARD_DOCUMENT.search(path)
            if is_asked_for and not _REFERS.search(_CLAUSE_END.split(before)[-1]):
                found.append(path)
        return list(dict.fromkeys(found))

    @cached_property
    def _mentions(self) -> list[tuple[str, str]]:
        """Each file that the request names, with the words before it."""
        found = []
        for mention in list(_FILE_NAME.finditer(self.request))[:100]:
            name = mention[0]
            if "." not in name:
                namesakes = (
                    path for path in self.base.names if path.lower().partition(".")[0] == name.lower()
                )
                name = next(namesakes, f"{name.upper()}.md")
            if not re.fullmatch(r"[A-Z][a-z]+\.js", name) or name in self.base:  # Node.js is no file.
                with suppress(edits.Refused):
                    before = self.request[max(0, mention.start() - 80) : mention.start()]
                    before += " from " * bool(_SAYS.match(self.request, mention.end()))
                    found.append((resolve(name, self.base), before))
        return found


def _has_only_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and len(node.body) == 1 and bool(ast.get_docstring(node))
