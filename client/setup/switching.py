"""Having the manager change a member's model, and showing its download."""

import asyncio
from contextlib import ExitStack, suppress
from typing import Any

from client.api import Api
from client.setup.progress import Reporter
from client.terminal import err
from shared.errors import Failed, HomecrewError, NotFound
from shared.model_changes import Models
from shared.models.sources import source_of

_PAUSE_SECONDS = 0.3


async def switch(api: Api, name: str | None, members: str, *, assume_yes: bool) -> Any:
    api.team.addressees(members)  # So that below, what is not found is the model.
    if name and (source := source_of(name)).kind == "path":
        name = source.location
    choice, reporter = {"model": name, "members": members}, Reporter(err, assume_yes)
    with suppress(NotFound):
        return await api.call("PUT", "/models", choice)
    reporter.announce_download(f"{name} is not installed, and may take several GB.")
    await api.call("PUT", "/models", choice | {"download": True})
    try:
        await _follow(api, reporter)
    except asyncio.CancelledError:
        with suppress(HomecrewError):
            await api.call("DELETE", "/models/download", None)
        raise
    models = await api.get("/models")
    if not any(member.get("picked") == name for member in models["members"].values()):
        raise Failed(f"The download of {name} was cancelled.")
    return models


async def _follow(api: Api, reporter: Reporter) -> None:
    with ExitStack() as bar:
        part, show = None, None
        while download := Models.model_validate(await api.get("/models")).download:
            if download.error:
                raise Failed(download.error)
            if part != (part := (download.text, bool(download.total))):
                bar.close()
                show = bar.enter_context(reporter.transfer(download.text)) if download.total else None
                if not show:
                    reporter.say(download.text)
            if show:
                show(download.done, download.total)
            await asyncio.sleep(_PAUSE_SECONDS)
