"""The agent that `homecrew acp` runs: the protocol's calls, and cancelling a turn."""

import asyncio
from contextlib import aclosing
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import acp
from acp.schema import AgentCapabilities, AvailableCommandsUpdate, Implementation

from client.protocols.acp.panel import Panel
from client.protocols.acp.prompts import read_prompt
from client.protocols.acp.session import COMMANDS, Ending, Session
from client.protocols.team import TeamOnDemand
from shared.errors import HomecrewError, InvalidInput
from shared.messages import new_id
from shared.text import one_line

_INVALID_PARAMS, _INTERNAL_ERROR = -32602, -32603


class Agent:
    """The SDK calls these by name, and answers `method not found` for the rest."""

    def __init__(self) -> None:
        self._team = TeamOnDemand()
        self._sessions: dict[str, Session] = {}
        self._turns: dict[str, asyncio.Task[Ending]] = {}
        self._announcements: set[asyncio.Task[None]] = set()

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def initialize(self, protocol_version: int, **_: Any) -> acp.InitializeResponse:
        return acp.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_capabilities=AgentCapabilities(),
            auth_methods=[],
            agent_info=Implementation(name="homecrew", title="Homecrew", version=version("homecrew")),
        )

    async def new_session(self, cwd: str, **_: Any) -> acp.NewSessionResponse:
        """The editor's MCP servers are not used, since a repository's own settings may have named them."""
        if not Path(cwd).is_absolute():
            raise acp.RequestError(_INVALID_PARAMS, "cwd must be a full path.")
        panel = Panel(self._editor, new_id())
        self._sessions[panel.session_id] = Session(self._team, panel, Path(cwd))
        self._announcements.add(announcing := asyncio.create_task(_announce_commands(panel)))
        announcing.add_done_callback(self._announcements.discard)
        return acp.NewSessionResponse(session_id=panel.session_id)

    async def prompt(self, session_id: str, prompt: list[object], **_: Any) -> acp.PromptResponse:
        if not (session := self._sessions.get(session_id)):
            raise acp.RequestError.session_not_found(session_id)
        if session_id in self._turns:
            raise acp.RequestError(_INVALID_PARAMS, "The team is still at work. Wait for it, or cancel it.")
        turn = self._turns[session_id] = asyncio.create_task(_answer(session, prompt))
        turn.add_done_callback(lambda _: self._turns.pop(session_id))
        try:
            await asyncio.wait([turn])
        finally:  # The editor may also cancel this call itself, or leave.
            await self.cancel(session_id)
        return acp.PromptResponse(stop_reason="cancelled" if turn.cancelled() else turn.result())

    async def cancel(self, session_id: str, **_: Any) -> None:
        # A second cancellation would keep the first from reaching the manager.
        if (turn := self._turns.get(session_id)) and not turn.cancelling():
            turn.cancel()

    async def aclose(self) -> None:
        await asyncio.gather(*map(self.cancel, self._turns))
        await asyncio.gather(*self._turns.values(), return_exceptions=True)
        await self._team.aclose()


async def serve() -> None:
    async with aclosing(Agent()) as agent:
        await acp.run_agent(cast("acp.Agent", agent))


async def _announce_commands(panel: Panel) -> None:
    await asyncio.sleep(0.1)  # An editor drops what it hears of a session before it has its id.
    await panel.update(AvailableCommandsUpdate(available_commands=COMMANDS))


async def _answer(session: Session, prompt: list[object]) -> Ending:
    try:
        return await session.answer(*read_prompt(prompt, session.folder))
    except (HomecrewError, OSError) as error:
        await session.panel.end_step("failed")
        code = _INVALID_PARAMS if isinstance(error, InvalidInput) else _INTERNAL_ERROR
        raise acp.RequestError(code, one_line(str(error))) from error
