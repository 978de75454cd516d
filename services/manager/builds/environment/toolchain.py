"""A toolchain is a file in toolchains/. This reads them, chooses one, and answers what they say of paths."""

import glob
import re
import sys
import tomllib
from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import BaseModel

from services.manager.builds.repository.tree import Tree

ANY_JUDGE = ("test/**", "tests/**", "testdata/**", "__snapshots__/**", "*.snap")
JAVA_PACKAGE = re.compile(r"^[ \t]*package\s+([\w.]+)\s*;", re.MULTILINE)


class Runner(BaseModel, extra="forbid"):
    """In a test command, `match` is replaced by `command`. Its `{only}` is `only` when just some tests are wanted."""

    match: str
    command: str = r"\g<0>"
    only: str = ""
    report: Literal["lines", "junit", "jest", "go", "cargo"]


class Toolchain(BaseModel, extra="forbid", frozen=True):
    """docs/toolchains.md describes the fields."""

    name: str
    language: str
    title: str
    test_framework: str = ""
    entry: str = ""
    function_file: str = ""
    is_page: bool = False
    words: str = "(?!)"
    needs_manifest: bool = True
    manifests: tuple[str, ...] = ()
    suffixes: tuple[str, ...] = ("",)
    tests: tuple[str, ...] = ()
    judges: tuple[str, ...] = ()
    inline_tests: str = "(?!)"
    outputs: tuple[str, ...] = ()
    entries: tuple[str, ...] = ()
    main: str = ""
    new_test: str = "tests/test_{stem}{n}{suffix}"
    opening: str = ""
    libraries: tuple[str, ...] = ()

    driver: str = "commands"
    commands: tuple[str, ...] = ()
    programs: dict[str, str] = {}
    version: str = ""
    remedy: str = ""
    reads: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    setup: str = ""
    compile: str = ""
    build: str = ""
    start: str = ""
    test: str = ""
    runners: tuple[Runner, ...] = ()
    reports: str = ""
    coverage: Literal["", "go", "v8"] = ""
    packages: str = ""
    stubs: tuple[str, ...] = ()
    warm: str = ""
    resolve: str = ""
    fetch: str = ""
    broken: str = "(?!)"
    missing: str = "(?!)"

    def is_source(self, path: str) -> bool:
        return self._is_code(path) and not self.is_judge(path) and not self.is_manifest(path)

    def is_test(self, path: str) -> bool:
        return matches(self.tests, path) and not _is_output(self.outputs, path)

    def is_judge(self, path: str) -> bool:
        is_named = matches(ANY_JUDGE + self.tests + self.judges, path)
        return is_named and "src/main/" not in path and not self.is_manifest(path)

    def is_manifest(self, path: str) -> bool:
        return matches(self.manifests, path) and not _is_output(self.outputs, path)

    def entry_point(self, tree: Tree) -> str | None:
        sources = sorted(filter(self.is_source, tree.names), key=lambda path: (path.count("/"), path))
        named = (path for pattern in self.entries for path in sources if matches((pattern,), path))
        # Programs start near the top, and a large repository is not read through.
        marked = (path for path in sources[:200] if self.main and re.search(self.main, tree.text(path) or ""))
        is_script = len(sources) == 1 and self.language == "python"
        return next(named, None) or next(marked, sources[0] if is_script else None)

    def test_path(self, source: str, tree: Tree) -> str:
        file = PurePosixPath(source)
        tests = list(filter(self.is_test, tree.names))
        facts = {"stem": file.stem.strip("_"), "suffix": file.suffix, "folder": file.parent}
        facts["mirror"] = f"{file.parent}/".replace("src/main/", "src/test/", 1)
        facts["crate"] = f"/{source}".rpartition("/src/")[0].lstrip("/") or "."
        pattern = self.new_test
        if tests and self.language in ("python", "javascript"):
            # The test command finds what is named and placed like the tests that it has.
            like = PurePosixPath(min(tests, key=lambda path: (file.stem not in path, path.count("/"))))
            form = re.fullmatch(r"(test[_-])?.+?((?:[._-](?:test|spec))?\.\w+)", like.name)
            if form and like.stem not in ("test", "tests"):
                folder = str(like.parent).replace("{", "{{").replace("}", "}}")
                pattern = f"{folder}/{form[1] or ''}{{stem}}{{n}}{form[2]}"
        taken = {PurePosixPath(path).name for path in tests}  # pytest cannot tell two of one name apart
        paths = (PurePosixPath(pattern.format(n=n if n > 1 else "", **facts)) for n in count(1))
        return next(str(path) for path in paths if path.name not in taken and str(path) not in tree)

    def test_opening(self, source: str, tree: Tree) -> str:
        package = re.search(r"(?m)^package .*", tree.text(source) or "")
        return self.opening.format(module=module_of(source), package=package[0] if package else "").lstrip()

    def placed(self, name: str, text: str, tree: Tree) -> str | None:
        file = PurePosixPath(name)
        if self.is_test(name) and ("/" in name or name in tree):
            return name
        folder = PurePosixPath(self.test_path(self.entry, tree)).parent
        if self.language == "java":
            package = JAVA_PACKAGE.search(text)
            is_nested = self.needs_manifest or any(path.startswith("src/main/") for path in tree.names)
            folder = PurePosixPath("src/test/java", *(package[1] if package else "").split("."))
            folder = folder if is_nested else PurePosixPath()
        elif self.language == "go" and (package := re.search(r"(?m)^package (\w+?)(_test)?$", text)):
            folder = next(
                (p.parent for p in map(PurePosixPath, tree.names) if p.parent.name == package[1]), folder
            )
        elif not self.needs_manifest and not any(map(self.is_test, tree.names)):
            folder = PurePosixPath()
        if file.suffix == ".py" and not self.is_test(name):
            file = file.with_name(f"test_{file.name}")
        return path if self.is_test(path := str(folder / file.name)) else None

    def needed_by(self, test_texts: Iterable[str], tree: Tree) -> list[str]:
        text = "\n".join(test_texts)
        wanted = []
        if self.language == "python":
            known = {*sys.stdlib_module_names, *self.libraries, *own_names(tree)}
            modules = re.findall(r"(?m)^(?:from|import) +(\w[\w.]*)", text)
            # In a repository with a manifest, an unknown name is a dependency.
            if not any(map(self.is_manifest, tree.names)):
                wanted = [
                    f"{name.replace('.', '/')}.py" for name in modules if name.split(".")[0] not in known
                ]
        elif self.language == "java":
            known = own_names(tree)
            tested = re.findall(r"\bclass (\w+?)Tests?\b", text)
            used = [name for name in tested if name not in known and re.search(rf"\b{name}[.(<]", text)]
            places = (self.placed(f"{name}Test.java", text, tree) or "" for name in used)
            wanted = [path.replace("src/test/", "src/main/").replace("Test.java", ".java") for path in places]
        return list(dict.fromkeys(wanted))

    def _is_code(self, path: str) -> bool:
        return path.endswith(self.suffixes) and not _is_output(self.outputs, path)


def matches(globs: tuple[str, ...], path: str) -> bool:
    """A glob holds in any folder, unless it starts with a slash."""
    return bool(_pattern(globs).match(path))


@cache
def _pattern(globs: tuple[str, ...]) -> re.Pattern[str]:
    def either(chosen: Iterable[str]) -> str:
        return "|".join(glob.translate(one, recursive=True, include_hidden=True) for one in chosen) or "(?!)"

    rooted = either(one[1:] for one in globs if one.startswith("/"))
    return re.compile(f"{rooted}|(?:[^/]*/)*?(?:{either(one for one in globs if one[0] != '/')})")


def _is_output(outputs: tuple[str, ...], path: str) -> bool:
    """Under src/, a folder called build or target is a package."""
    return any(folder in outputs for folder in f"/{path}".partition("/src/")[0].split("/"))


@lru_cache(maxsize=2)
def own_names(tree: Tree) -> set[str]:
    return {part.partition(".")[0] for path in tree.names for part in path.split("/")}


def module_of(path: str) -> str:
    """The name that a Python file is imported by."""
    return path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _read(file: Path) -> dict[str, Any]:
    own = tomllib.loads(file.read_text(encoding="utf-8"))
    base = _read(file.with_stem(own.pop("like"))) if "like" in own else {}
    return base | own | {"name": file.stem, "programs": base.get("programs", {}) | own.get("programs", {})}


TOOLCHAINS = {
    file.stem: Toolchain(**_read(file))
    for file in sorted(Path(__file__).with_name("toolchains").glob("*.toml"))
}
OTHER = Toolchain(
    name="other", language="other", title="this project's language", tests=("test_*", "*_test.*")
)


def toolchain_of(names: Collection[str], language: str | None = None) -> Toolchain | None:
    """Of those with code here, one with tests comes first, then one with a manifest, then the larger."""
    top = [name for name in names if "/" not in name]
    ranked = {}
    for name, toolchain in TOOLCHAINS.items():
        has_manifest = any(map(toolchain.is_manifest, top))
        if language in (None, toolchain.language) and (has_manifest or not toolchain.needs_manifest):
            code = [path for path in names if toolchain._is_code(path) and ".config." not in path]
            has_tests = any(map(toolchain.is_test, code))
            # Pages that lie deeper may be another program's templates or documentation.
            size = len(code) * (not toolchain.is_page or any(path.endswith(".html") for path in top))
            if size or has_manifest or len(code) * 2 > len(names):
                ranked[name] = (bool(code), has_tests, has_manifest, size, name == "python", name)
    return TOOLCHAINS[max(ranked, key=ranked.__getitem__)] if ranked else None


def toolchain_for_request(request: str, language: str | None = None) -> Toolchain:
    """For a new project: the language that is named, or else that the request's words show."""
    if language:
        fitting = (one for one in TOOLCHAINS.values() if one.language == language)
        return min(fitting, key=lambda one: one.needs_manifest, default=OTHER)
    ordered = (TOOLCHAINS[name] for name in ("python", "java", "web"))
    return next(
        (one for one in ordered if re.search(one.words, request, re.IGNORECASE)), TOOLCHAINS["python"]
    )
