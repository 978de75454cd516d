"""Following a slow call, with each reply shown while it is written."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from typing import Any

from rich.console import Group
from rich.live import Live
from rich.padding import Padding
from rich.text import Text

from client.api import Api
from client.display import speaker
from client.terminal import out
from shared.errors import Unavailable, error_for
from shared.text import printable

Json = dict[str, Any]


async def follow(
    api: Api,
    path: str,
    body: Json,
    on_message: Callable[[Json], object],
    *,
    live: bool,
    on_start: Callable[[Json], object] | None = None,
    **query: Any,
) -> Json:
    """Hand each finished reply to `on_message`, and return the call's answer.

    Unfinished text is drawn only on a terminal, and only as much as fits the screen, so it can always be
    taken back. It is redrawn per sentence and never by a timer, which would take CPU time from the model.
    """
    draft: Live | None = None
    who, text = Text(), ""
    try:
        async with aclosing(api.events(path, body, stream=True, **query)) as events:
            async for event in events:
                kind = event.pop("event")
                if kind == "start" and on_start:
                    on_start(event)
                if kind == "start" and live and out.is_terminal:
                    who, text = Text.assemble(speaker(api.team, event["from"]), (" is writing...", "dim")), ""
                    draft = Live(
                        who, console=out, auto_refresh=False, transient=True, vertical_overflow="crop"
                    )
                    draft.start(refresh=True)
                elif kind == "piece" and draft:
                    text += event["text"]
                    lines = Text(printable(text.strip())).wrap(out, max(out.width - 2, 1))
                    visible = Text("\n").join(lines[-max(out.height - 3, 1) :])
                    draft.update(Group(who, Padding(visible, (0, 0, 0, 2), expand=False)), refresh=True)
                elif draft:
                    draft.update("")
                    draft.stop()
                    draft = None
                if kind == "message":
                    on_message(event["message"])
                elif kind == "error":
                    raise error_for(event["status"], event["error"])
                elif kind == "done":
                    return event
    except asyncio.CancelledError:
        if draft and text:  # What was on the screen stays there.
            draft.update("")
            draft.stop()
            out.print(Text.assemble(who, "\n", printable(text.strip())))
        raise
    finally:
        if draft:
            draft.update("")
            draft.stop()
    raise Unavailable("The manager broke off its answer. See `homecrew status`.")
