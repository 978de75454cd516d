"""An answer's text while it is written, for a reader from whom nothing can be taken back.

Homecrew's own stream shows a piece before the judge has read it, and can withdraw it. This one cannot, so the
reply so far passes every layer, the judge included, before more of it leaves.
"""

import asyncio
from collections.abc import Callable
from typing import Any

from services.manager.doors.chat.tools import before_calls
from services.manager.doors.wording import absences, heading
from services.manager.exchange import Answer
from services.manager.manager import Manager


class LiveText:
    def __init__(
        self, manager: Manager, write: Callable[[str], None], *, named: bool, may_call: bool = False
    ) -> None:
        """With `may_call` the message also spells out its calls, so the reply's end is left to `show`."""
        self._may_call = may_call
        self._manager = manager
        self._write = write
        self._named = named
        self._clearing: asyncio.Task[None] | None = None
        self._more = asyncio.Event()
        # Of the reply under way: what was heard, and what has left.
        self._heard = self._shown = ""
        self.text = ""

    def watch(self, kind: str, data: dict[str, Any]) -> None:
        if kind == "piece":
            self._heard += data["text"]
            self._more.set()
        elif kind == "start":
            self._clearing = asyncio.create_task(self._clear(data["from"]))
        elif kind in ("message", "withdrawn"):
            self.stop()
            if self._may_call:
                return
            if kind == "message":
                self.show(data["message"]["from"], data["message"]["content"])
            self._heard = self._shown = ""

    def finish(self, answer: Answer) -> None:
        for absence in absences(self._manager.team, answer):
            self._add(f"\n\n{absence}")

    def stop(self) -> None:
        if self._clearing:
            self._clearing.cancel()

    async def _clear(self, speaker: str) -> None:
        while await self._more.wait():
            self._more.clear()
            text = (before_calls(self._heard) if self._may_call else self._heard).strip()
            if text != self._shown:
                verdict = await self._manager.moderator.check(text)
                if verdict.flagged or verdict.review or verdict.skipped:
                    return
                self.show(speaker, text)

    def show(self, speaker: str, text: str) -> None:
        if self._shown and text.startswith(self._shown):
            self._add(text[len(self._shown) :])
        else:
            gap = "\n\n" if self.text else ""
            self._add(gap + (heading(self._manager.team, speaker) if self._named else "") + text)
        self._shown = text

    def _add(self, text: str) -> None:
        if text:
            self.text += text
            self._write(text)
