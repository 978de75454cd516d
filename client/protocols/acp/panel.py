"""What one session shows in the editor's panel, and asks there."""

from typing import Any, Literal

from acp import Client, RequestError
from acp.schema import (
    AgentMessageChunk,
    AgentPlanUpdate,
    AllowedOutcome,
    PermissionOption,
    PlanEntry,
    TextContentBlock,
    ToolCallProgress,
    ToolCallStart,
    ToolCallUpdate,
)

from shared.messages import new_id

Status = Literal["pending", "in_progress", "completed", "failed"]


class Panel:
    def __init__(self, editor: Client, session_id: str) -> None:
        self._editor = editor
        self.session_id = session_id
        self._under_way: str | None = None

    async def update(self, update: Any) -> None:
        await self._editor.session_update(self.session_id, update)

    async def say(self, markdown: str) -> None:
        await self.update(AgentMessageChunk(content=TextContentBlock(text=f"{markdown}\n\n")))

    async def plan(self, stages: list[str], done: int) -> None:
        statuses: list[Any] = [*["completed"] * done, "in_progress", *["pending"] * len(stages)]
        entries = [
            PlanEntry(content=stage, priority="medium", status=status)
            for stage, status in zip(stages, statuses, strict=False)
        ]
        await self.update(AgentPlanUpdate(entries=entries))

    async def step(self, title: str, status: Status = "in_progress", **fields: Any) -> ToolCallUpdate:
        """Ends the step before it."""
        await self.end_step()
        call = ToolCallStart(tool_call_id=new_id(), title=title, status=status, **fields)
        self._under_way = call.tool_call_id if status in ("pending", "in_progress") else None
        await self.update(call)
        return ToolCallUpdate(tool_call_id=call.tool_call_id, title=title, status=status, **fields)

    async def end_step(self, status: Status = "completed") -> None:
        if call_id := self._under_way:
            self._under_way = None
            await self.update(ToolCallProgress(tool_call_id=call_id, status=status))

    async def choice(self, call: ToolCallUpdate, choices: list[str], refusal: str) -> str | None:
        """None if the user chose nothing that was offered."""
        options = [
            PermissionOption(
                option_id=one, name=one.capitalize(), kind="reject_once" if one == refusal else "allow_once"
            )
            for one in choices
        ]
        try:
            outcome = (await self._editor.request_permission(self.session_id, call, options)).outcome
        except RequestError:
            return None
        return (
            outcome.option_id
            if isinstance(outcome, AllowedOutcome) and outcome.option_id in choices
            else None
        )
