"""The server that `homecrew mcp` runs."""

import functools
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from importlib.metadata import version
from pathlib import Path

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from client.protocols.mcp.tools import Tools
from shared.errors import HomecrewError

_INSTRUCTIONS = (
    "Homecrew is a team of agents on this machine's own models. Hand it small changes that tests can judge: "
    "it works on a copy of a git repository, and runs the tests in a sandbox. It can take minutes."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
# A build adds a branch, and changes nothing that was there.
_ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
_CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)


async def serve(only_repository: Path | None) -> None:
    server = MCPServer(
        "homecrew", "Homecrew", instructions=_INSTRUCTIONS, version=version("homecrew"), log_level="WARNING"
    )
    async with aclosing(Tools(only_repository)) as tools:
        for tool, annotations in (
            (tools.fix, _ADDS),
            (tools.build, _ADDS),
            (tools.review, _ADDS),
            (tools.ask, _READS),
            (tools.result, _READS),
            (tools.diff, _READS),
            (tools.apply, _CHANGES),
            (tools.cancel, _ADDS),
        ):
            server.add_tool(_with_causes(tool), annotations=annotations)
        await server.run_stdio_async()


def _with_causes(tool: Callable[..., Awaitable[object]]) -> Callable[..., Awaitable[object]]:
    """The SDK tells the caller the text of no other kind of error."""

    @functools.wraps(tool)
    async def call(**arguments: object) -> object:
        try:
            return await tool(**arguments)
        except (HomecrewError, OSError) as error:
            raise ToolError(str(error)) from error

    return call
