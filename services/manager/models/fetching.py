"""Fetching a model in a process of its own.

That is the command line's set-up, so a model comes the same way from either, and converting one slows no message.
"""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from pydantic import ValidationError

from shared.errors import Failed
from shared.model_changes import Progress
from shared.settings import Settings


async def fetch(settings: Settings, member_id: str, model: str, tell: Callable[[Progress], object]) -> None:
    """Into the member's model server. If it is cancelled, the next try goes on from where this one stopped."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "client.setup.fetch", member_id, model),
        env={**os.environ, **settings.environ, "HOMECREW_HOME": str(settings.home)},
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
    )
    assert process.stdout
    last = Progress()
    try:
        async for line in process.stdout:
            with suppress(ValidationError):  # A tool that it runs may print too.
                tell(last := Progress.model_validate_json(line))
        await process.wait()
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.communicate()
    if process.returncode:
        raise Failed(last.error or f"The download of {model} broke off. The manager's log may say why.")
