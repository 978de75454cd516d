"""Node and TypeScript: the `test` script, with node_modules made of links."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

from services.manager.builds.environment.drivers.commands import Driver
from services.manager.builds.repository.tree import Tree
from shared.errors import InvalidInput

PACKAGE = re.compile(r"(?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]{0,99}(?<!\.tgz)(?<!\.tar)(?<!\.gz)(?:@\d[\d.]*)?")
SCRIPT = re.compile(
    r"\b(?:npm|pnpm|yarn) (?:-s |--silent )?(?:run(?:-script)? )?([\w:.-]+)(?: --(?= ))?([^;&|)]*)"
)


class Node(Driver):
    async def prepare(self, tree: Tree) -> None:
        owner, manifests = self.bench.owner, self.manifests(tree)
        # Folders that hold node_modules, and the packages in them that may have their own.
        self._layers: list[Path] = []
        self._packages = {PurePosixPath(path).parent for path in manifests} | {PurePosixPath()}
        self._packages -= {one for one in self._packages if str(one / "node_modules") in tree.entries}
        wants = {"dependencies", "devDependencies", "workspaces"} & {
            k for k, v in _manifest(tree).items() if v
        }
        if owner and (owner / "node_modules").is_dir():
            self._layers.append(owner)
            found = (owner / package / "node_modules" for package in self._packages)
            self.bench.reads += [
                folder.resolve() for folder in found if folder.parent.resolve() == folder.parent
            ]
        elif wants:
            self._layers.append(await self.bench.fetch(manifests))

    async def install(self, package: str) -> None:
        if not PACKAGE.fullmatch(package):
            raise InvalidInput(f"{package[:80]!r} is not a package's name. Give one such as lodash@4.17.21.")
        self._layers.append(await self.bench.fetch({"package.json": b"{}"}, args=[package]))

    def link(self) -> None:
        """Real folders, since tools write caches there. A workspace's own packages lead to the copy."""
        project = self.scratch.project
        for package in self._packages:
            folder = project / package / "node_modules"
            if folder.resolve() != folder or folder.exists() or not folder.parent.is_dir():
                continue
            for layer in self._layers:
                for entry in _entries(layer / package / "node_modules"):
                    target, link = entry.resolve(), project / entry.relative_to(layer)
                    if target.is_relative_to(layer) and "node_modules" not in target.relative_to(layer).parts:
                        target = project / target.relative_to(layer)
                    if link.parent.resolve() == link.parent and not link.is_symlink():
                        link.parent.mkdir(parents=True, exist_ok=True)
                        link.symlink_to(target)

    def expand(self, tree: Tree, command: str, depth: int = 0) -> str:
        """Scripts are written out, so that a runner in them can be told to report. They are the owner's."""
        scripts = _manifest(tree.original if "package.json" in tree.original else tree).get("scripts")
        scripts = {name: str(script) for name, script in scripts.items()} if isinstance(scripts, dict) else {}
        if command == self.toolchain.test and "no test specified" in scripts.get("test", "no test specified"):
            return "node --test"

        def written_out(found: re.Match[str]) -> str:
            name, rest = found.groups()
            if name not in scripts or depth > 5 or re.search(r" (?:-ws?|--workspaces?|--prefix)\b", rest):
                return found[0]
            steps = [scripts.get(f"pre{name}"), scripts[name] + rest, scripts.get(f"post{name}")]
            return f"({' && '.join(f'( {self.expand(tree, step, depth + 1)} )' for step in steps if step)}) "

        return SCRIPT.sub(written_out, command) if not re.search(r"\bcd ", command) else command


def _manifest(tree: Tree) -> dict[str, Any]:
    with suppress(ValueError, TypeError):
        return dict(json.loads(tree.text("package.json") or ""))
    return {}


def _entries(folder: Path) -> Iterator[Path]:
    for entry in folder.glob("*"):
        if entry.name == ".bin" or entry.name.startswith("@"):
            yield from entry.glob("*")
        elif not entry.name.startswith("."):
            yield entry
