"""Reading typed lines without holding up the event loop."""

import asyncio
import os
import sys
import termios
import threading
from collections.abc import AsyncIterator


def is_attended() -> bool:
    """Whether a person can be asked. A job in the background would be stopped if it read from its terminal."""
    try:
        return os.isatty(2) and os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


async def typed_line() -> str:
    """The terminal's next line. What was typed before it was asked for is no answer."""
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    termios.tcflush(0, termios.TCIFLUSH)
    loop.add_reader(0, is_ready.set)
    try:
        await is_ready.wait()
    finally:
        loop.remove_reader(0)
    return os.read(0, 65536).decode(errors="replace").strip()


async def typed_lines() -> AsyncIterator[str]:
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[bytes]()

    def read() -> None:
        # Not through sys.stdin, whose lock this thread would still hold when Python exits.
        with os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as keyboard:
            for line in keyboard:
                loop.call_soon_threadsafe(lines.put_nowait, line)
        loop.call_soon_threadsafe(lines.put_nowait, b"")

    threading.Thread(target=read, daemon=True).start()
    while line := await lines.get():
        yield line.decode("utf-8-sig", "replace").strip()
