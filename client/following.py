"""Following a build through the manager's events."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress

from client.api import Api
from shared.builds import Build, Note
from shared.errors import HomecrewError, Unavailable

# Hears the build's id with each of its notes, but for the last.
OnNote = Callable[[str, Note], Awaitable[object]]


async def started(api: Api, path: str, body: object, on_note: OnNote) -> Build:
    """Start or resume a build, and follow it to its end. Cancelling this cancels the build."""
    after = await _latest_event(api)
    starting = asyncio.create_task(api.post(path, body))
    try:
        return await _follow(api, (await asyncio.shield(starting))["id"], after, on_note)
    except asyncio.CancelledError:
        with suppress(HomecrewError):
            await api.post(f"/builds/{(await starting)['id']}/cancel")
        raise


async def followed(api: Api, build_id: str, on_note: OnNote) -> Build:
    """Wait for the end of a build that someone else has started."""
    after = await _latest_event(api)
    build = Build.model_validate(await api.get(f"/builds/{build_id}"))
    return build if build.is_over else await _follow(api, build.id, after, on_note)


async def _latest_event(api: Api) -> int:
    return int((await api.get("/log", limit=1))["lastEventId"])


async def _follow(api: Api, build_id: str, after: int, on_note: OnNote) -> Build:
    async with aclosing(api.events("/events", after=after)) as events:
        async for event in events:
            if event["kind"] == "build" and event["threadId"] == build_id:
                note = Note.model_validate(event["data"])
                if note.status not in ("queued", "running"):
                    return Build.model_validate(await api.get(f"/builds/{build_id}"))
                await on_note(build_id, note)
    raise Unavailable(f"The manager stopped. Go on with: homecrew builds resume {build_id}")


def step_of(api: Api, note: Note) -> str:
    """With the agent's name in place of its id."""
    return f"{api.team.name_of(note.agent)}: {note.text.partition(': ')[2]}" if note.agent else note.text
