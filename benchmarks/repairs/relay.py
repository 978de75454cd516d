"""A peer's only way out of its sandbox: a port inside, joined by a socket file to the model's port outside.

As a program, inside: relay.py SOCKET COMMAND...
"""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress

# The sandbox has a network of its own, so no other program holds this.
PORT = 8080

type Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def joined_to(connect: Callable[[], Awaitable[Streams]]) -> Callable[..., Awaitable[None]]:
    async def join(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            far_reader, far_writer = await connect()
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))
        finally:
            writer.close()

    return join


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    # The engine stops writing a reply once its caller has gone.
    writer.close()


async def main(socket: str, *command: str) -> int:
    await asyncio.start_server(joined_to(lambda: asyncio.open_unix_connection(socket)), "127.0.0.1", PORT)
    return await (await asyncio.create_subprocess_exec(*command)).wait()


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
