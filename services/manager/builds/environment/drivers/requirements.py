"""What a Python repository's manifests ask for, read without running any of them."""

import ast
import configparser
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from services.manager.builds.repository.tree import Tree

FILES = re.compile(r"(?:(?:tests?|requirements)/)?[\w.-]*\.txt")


def pyproject(tree: Tree) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(tree.text("pyproject.toml") or "")
    return {}


def requirements(tree: Tree) -> tuple[list[str], list[str]]:
    """What the code needs, and what its tests may. Addresses and paths are left out, since they must be built."""
    settings = pyproject(tree)
    project, poetry = settings.get("project", {}), settings.get("tool", {}).get("poetry", {})
    main = [*project.get("dependencies", ()), *_poetry(poetry)]
    groups: dict[str, list[Any]] = {}
    named = [
        *project.get("optional-dependencies", {}).items(),
        *settings.get("dependency-groups", {}).items(),
    ]
    named += [(name, list(_poetry(group))) for name, group in poetry.get("group", {}).items()]
    with suppress(configparser.Error):
        config = configparser.ConfigParser(interpolation=None, default_section="")
        config.read_string(tree.text("setup.cfg") or "")
        main += config.get("options", "install_requires", fallback="").split("\n")
        named += [(name, value.split("\n")) for name, value in config.items("options.extras_require")]
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(tree.text("setup.py") or "")):
            with suppress(ValueError, TypeError, AttributeError):
                if isinstance(node, ast.keyword) and node.arg == "install_requires":
                    main += ast.literal_eval(node.value)
                elif isinstance(node, ast.keyword) and node.arg == "extras_require":
                    named += ast.literal_eval(node.value).items()
    for path in (path for path in tree.names if "requirements" in path and FILES.fullmatch(path)):
        named.append((path, (tree.text(path) or "").replace("\\\n", " ").split("\n")))
    for name, items in named:
        groups.setdefault(name, []).extend(items)
    own = canonicalize_name(project.get("name") or poetry.get("name") or "-")
    chosen = [name for name in groups if "test" in name] or [name for name in groups if "dev" in name]

    def resolved(items: Iterable[Any], seen: set[str]) -> Iterator[str]:
        for item in items:
            line = re.split(r"\s+(?:#|--hash)", item)[0].strip() if isinstance(item, str) else ""
            others = [item.get("include-group")] if isinstance(item, dict) else []
            if line.startswith("-r"):
                others += [name for name in groups if f"/{name}".endswith(f"/{line[2:].strip(' ./')}")]
            with suppress(InvalidRequirement):
                wanted = Requirement(line)
                if canonicalize_name(wanted.name) == own:
                    others += wanted.extras
                elif not wanted.url and not line.endswith((".whl", ".zip", ".gz")):
                    yield str(wanted)
            for name in sorted({name for name in others if name in groups} - seen):
                seen.add(name)
                yield from resolved(groups[name], seen)

    needed = resolved([*main, *groups.get("requirements.txt", ())], set())
    return sorted(set(needed)), sorted(
        set(resolved((item for name in chosen for item in groups[name]), set()))
    )


def _poetry(table: dict[str, Any]) -> Iterator[str]:
    for name, version in table.get("dependencies", {}).items():
        version = str(version.get("version", "") if isinstance(version, dict) else version)
        if caret := re.fullmatch(r"\^((?:0\.)*)(\d+).*", version):
            version = f">={version[1:]},<{caret[1]}{int(caret[2]) + 1}"
        version = re.sub(r"^~(?!=)", "~=", re.sub(r"^(?=\d)", "==", version))
        if name != "python":
            yield name + (version if version[:1] in "<>=~!" else "")
