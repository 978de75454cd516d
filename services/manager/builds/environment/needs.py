"""Telling what the machine lacks from what the code does wrong."""

import re
import sys

from services.manager.builds.environment.toolchain import Toolchain, own_names
from services.manager.builds.environment.wording import PLACE
from services.manager.builds.repository.tree import Tree

# The version of a project that works out its own when it is built.
UNBUILT = "0+unbuilt"
NETWORK = re.compile(
    r"(?i)network is unreachable|failure in name resolution|name or service not known|\bENOTFOUND|EAI_AGAIN"
    r"|ENETUNREACH|UnknownHostException|dial tcp: lookup|failed to lookup address"
)
PROGRAM = re.compile(
    r"(?m)(?<!\S)([\w.+-]+): (?:command )?not found$|spawn (\S+) ENOENT|\"(\S+)\": executable file not found"
)
PACKAGE = re.compile(r"No module named '(\w+)'|Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)['/]")


def needs(message: str, tree: Tree, toolchain: Toolchain) -> str | None:
    if NETWORK.search(message):
        return "the network"
    if UNBUILT in message:
        return "the project itself, installed in a .venv"
    if found := PROGRAM.search(message) or re.search(
        r"subprocess\.\w+\(\[?.([\w-]+)['\"].*\nFileNotFound", message
    ):
        name = found[found.lastindex or 0]
        return None if name.partition(".")[0] in own_names(tree) else f"the program {name}"
    if (found := PACKAGE.search(message)) and (name := found[1] or found[2]) not in own_names(tree):
        # With no manifest, what a test imports may be a module that is still to be written.
        is_to_come = all(map(toolchain.is_judge, PLACE.findall(message))) and name not in toolchain.libraries
        if name not in sys.stdlib_module_names and (
            not is_to_come or any(map(toolchain.is_manifest, tree.names))
        ):
            return f"the package {name}"
    return None
