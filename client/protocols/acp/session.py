"""One conversation in the editor, about the repository that is open there."""

from pathlib import Path
from typing import Literal

from acp.schema import AvailableCommand, AvailableCommandInput, UnstructuredCommandInput

from client.api import Api
from client.protocols.acp.building import Building
from client.protocols.acp.markdown import escaped, findings_of
from client.protocols.acp.panel import Panel
from client.protocols.team import TeamOnDemand
from client.reviewing import reviewed
from shared.builds import Order
from shared.datafiles import validated
from shared.errors import InvalidInput
from shared.personas import MANAGER
from shared.reviews import ReviewOrder

Ending = Literal["end_turn", "refusal"]


def _command(name: str, description: str, hint: str = "") -> AvailableCommand:
    taking = AvailableCommandInput(UnstructuredCommandInput(hint=hint)) if hint else None
    return AvailableCommand(name=name, description=description, input=taking)


COMMANDS = [
    _command("fix", "Make the failing tests pass", "what you know of the fault, if anything"),
    _command(
        "review", "Read and test a change", "a range such as main..HEAD, or nothing for what is uncommitted"
    ),
    _command("ask", "Ask the Overseer, who does not see the code", "a question"),
    _command("undo", "Take the latest applied change out again"),
]


class Session:
    def __init__(self, team: TeamOnDemand, panel: Panel, folder: Path) -> None:
        self._team = team
        self.panel = panel
        self.folder = folder
        self._applied: list[str] = []

    async def answer(self, command: str | None, text: str) -> Ending:
        """Anything but a command is a request for a change."""
        if command not in (None, *(one.name for one in COMMANDS)):
            raise InvalidInput(
                f"There is no such command. Use {', '.join(f'/{one.name}' for one in COMMANDS)}."
            )
        if not text and command in (None, "ask"):
            raise InvalidInput("Say what to change, or what to ask. To make failing tests pass, use /fix.")
        await self.panel.step("Reaching the team")
        async with self._team.api() as api:
            await self.panel.end_step()
            match command:
                case "review":
                    await self._review(api, text)
                case "ask":
                    await self._ask(api, text)
                case "undo":
                    await self._undo(api)
                case _:
                    return await self._build(api, text, fix=command == "fix")
        return "end_turn"

    async def _build(self, api: Api, request: str, *, fix: bool) -> Ending:
        values = {"request": request, "fix": fix, "repo": str(self.folder), "interactive": True}
        build = await Building(api, self.panel).run(validated(Order, values, "Cannot build"))
        self._applied += [build.id] * build.applied
        return "refusal" if build.flagged else "end_turn"

    async def _review(self, api: Api, revisions: str) -> None:
        order = validated(
            ReviewOrder, {"repo": str(self.folder), "revisions": revisions or None}, "Cannot review"
        )
        review = await reviewed(api, order, lambda _, step: self.panel.step(escaped(step)))
        await self.panel.end_step()
        await self.panel.say(findings_of(review))

    async def _ask(self, api: Api, question: str) -> None:
        message = {"from": "user", "to": MANAGER, "performative": "query", "content": question}
        await self.panel.step(f"Asking {escaped(api.team.manager.name)}", kind="think")
        answer = await api.post("/message", message | {"threadId": self.panel.session_id}, summary=False)
        await self.panel.end_step()
        # The editor would fetch a picture that the reply names.
        await self.panel.say(answer["agentResponse"]["content"].replace("![", "!\u200b["))

    async def _undo(self, api: Api) -> None:
        if not self._applied:
            raise InvalidInput(
                "Nothing was applied in this conversation. For others, use `homecrew builds undo`."
            )
        build = await api.post(f"/builds/{self._applied[-1]}/undo")
        self._applied.pop()
        await self.panel.say(f"Undone in {escaped(', '.join(build['changed']))}.")
