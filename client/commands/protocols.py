"""The commands that other tools start: `acp` and `mcp`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from shared.errors import InvalidInput


def acp() -> None:
    """Be an editor's agent, over the Agent Client Protocol. The editor starts this."""
    from client.protocols.acp.agent import serve
    from client.team import run

    run(serve())


def mcp(
    repo: Annotated[Path | None, typer.Option(help="The only repository that the assistant may use.")] = None,
) -> None:
    """Serve the team as tools, over the Model Context Protocol. The assistant starts this."""
    import asyncio

    from client.protocols.mcp.server import serve
    from shared.datafiles import expanded

    repo = expanded(repo).resolve() if repo else None
    if repo and not (repo / ".git").exists():
        raise InvalidInput(f"{repo} is not a git repository. Name the folder at the top of one.")
    # The SDK cannot be cancelled while it reads its input. A team that this has started ends with it all the same.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    asyncio.run(serve(repo))
