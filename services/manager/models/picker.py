"""Giving members another model, with no restart."""

import asyncio
from contextlib import suppress

import httpx

from services.manager.models.fetching import fetch
from services.manager.recordings.record import Record
from services.manager.roster import Roster
from shared.errors import Conflict, Forbidden, HomecrewError, InvalidInput, NotFound, Unavailable
from shared.model_changes import Download, MemberModels, ModelChoice, Models, Progress
from shared.models.choice import RoleModel, installed_as, is_for_chat
from shared.models.server import ModelServer, is_openai_compatible
from shared.models.servers import server_for
from shared.models.sources import source_of
from shared.personas import MANAGER, TEAM, Persona, Team
from shared.picks import Pick, read_picks, write_picks
from shared.settings import Settings

_LIST_SECONDS = 3


class Picker:
    def __init__(
        self,
        settings: Settings,
        team: Team,
        http: httpx.AsyncClient,
        own: RoleModel,
        roster: Roster,
        record: Record,
    ) -> None:
        self._settings = settings
        self._team = team
        self._http = http
        self._own = own
        self._roster = roster
        self._record = record
        self._download: Download | None = None
        self._fetching: asyncio.Task[None] | None = None

    async def models(self) -> Models:
        members = self._members(TEAM)
        by_server = {member.server: member for member in members}
        listed = dict(
            zip(by_server, await asyncio.gather(*map(self._listed, by_server.values())), strict=True)
        )
        return Models(
            members={
                one.id: listed[one.server].model_copy(update={"picked": one.picked_model}) for one in members
            },
            download=self._download,
        )

    async def pick(self, choice: ModelChoice, *, is_local: bool) -> bool:
        """Whether they have the model now. One that has to be fetched is theirs once it is there."""
        members, model = self._members(choice.members), choice.model
        if model and source_of(model).kind == "path" and not (is_local and model.startswith("/")):
            raise Forbidden(
                "A model file is named by its full path, and only from the manager's own machine."
            )
        by_server = {member.server: member for member in members}.values()
        lacking = [member for member in by_server if model and not await self._has(member, model)]
        if not (model and lacking):
            await self._give(members, model)
            return True
        if other := next((one for one in lacking if is_openai_compatible(one.server)), None):
            raise NotFound(f"{other.server} does not serve {model}, and Homecrew cannot add it there.")
        if not choice.download:
            raise NotFound(f"{model} is not installed. Have it downloaded, or pick one that is.")
        if self._fetching and not self._fetching.done():
            raise Conflict("Another model is being downloaded. Wait for it, or cancel it.")
        self._download = Download(model=model, text="Starting")
        self._fetching = asyncio.create_task(self._fetch(self._download, lacking, members))
        return False

    async def cancel(self) -> None:
        """Stop a download, or forget one that failed."""
        if self._fetching:
            self._fetching.cancel()
            await asyncio.wait([self._fetching])
        self._download = None

    def _members(self, names: str) -> list[Persona]:
        if names.casefold() in (TEAM, "all"):
            return [one for one in self._team.everyone if one.id == MANAGER or not one.is_elsewhere]
        members = self._team.addressees(names)
        if away := next((one for one in members if one.id != MANAGER and one.is_elsewhere), None):
            raise InvalidInput(f"{away.id} runs elsewhere. Change its model there.")
        return members

    def _server(self, member: Persona) -> ModelServer:
        return server_for(member, self._http, self._settings)

    async def _listed(self, member: Persona) -> MemberModels:
        try:
            async with asyncio.timeout(_LIST_SECONDS):
                installed = await self._server(member).installed()
        except (HomecrewError, TimeoutError) as error:
            return MemberModels(error=str(error) or f"The model server at {member.server} is slow to answer.")
        return MemberModels(installed=sorted(model.name for model in installed if is_for_chat(model.name)))

    async def _has(self, member: Persona, model: str) -> bool:
        server = self._server(member)
        name = installed_as(model, await server.installed())
        if name and "completion" not in (await server.facts(name)).capabilities:
            raise InvalidInput(f"{name} cannot chat. Pick another model.")
        return name is not None

    async def _fetch(self, download: Download, lacking: list[Persona], members: list[Persona]) -> None:
        def tell(progress: Progress) -> None:
            download.text, download.done, download.total = progress.text, progress.done, progress.total

        try:
            await self._tell("download", {"model": download.model})
            for member in lacking:
                await fetch(self._settings, member.id, download.model, tell)
                # Only now can it turn out to be no chat model. An Ollama that ran just for the download is away.
                with suppress(Unavailable):
                    await self._has(member, download.model)
            await self._give(members, download.model)
            self._download = None
        except (HomecrewError, OSError) as error:
            download.error = str(error)

    async def _give(self, members: list[Persona], model: str | None) -> None:
        ids = [member.id for member in members]
        picks = {name: pick for name, pick in read_picks(self._settings).items() if name not in ids}
        picks |= {member.id: Pick(model=model, over=member.named_model) for member in members if model}
        write_picks(self._settings, picks)
        for member in [one for one in self._team.everyone if one.id in ids]:
            changed = member.model_copy(update={"picked_model": model})
            if member.id == MANAGER:
                self._team.manager = changed
                self._own.choose(changed.chosen_model)
            else:
                self._team.seat(member.id, changed)
        await asyncio.gather(*map(self._roster.tell_of_model, ids))
        await self._tell("model", {"members": ",".join(ids), "model": model or "default"})

    async def _tell(self, kind: str, data: dict[str, str]) -> None:
        async with self._record.transaction() as transaction:
            transaction.event(kind, data)
