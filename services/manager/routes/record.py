"""Backing the record up, and deleting threads from it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict

from services.manager.manager import Manager
from services.manager.recordings.backup import backup
from services.manager.recordings.deletion import Deletion
from shared.errors import InvalidInput
from shared.spellings import Moment
from shared.web.app import operator_only

_SQLITE = "application/vnd.sqlite3"


class Exactly(BaseModel):
    """An unknown parameter is refused, since its sender may believe that it narrows what is deleted."""

    model_config = ConfigDict(extra="forbid")


class Older(Exactly):
    before: Moment


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["record"], dependencies=[Depends(operator_only)])

    @routes.get("/backup", response_class=StreamingResponse, responses={200: {"content": {_SQLITE: {}}}})
    async def back_up() -> StreamingResponse:
        """The whole record as one SQLite file, blocked text included."""
        size, pieces = await backup(manager.record)
        headers = {"Content-Length": str(size), "Content-Disposition": 'attachment; filename="homecrew.db"'}
        return StreamingResponse(pieces, media_type=_SQLITE, headers=headers)

    @routes.get("/deletion")
    async def preview(thread: str | None = None, before: Moment | None = None) -> Deletion:
        """What deleting one thread, or those older than a time, would take. Nothing is deleted."""
        if (which := thread or before) is None or (thread and before):
            raise InvalidInput("Give either `thread` or `before`.")
        return await manager.eraser.preview(which)

    @routes.delete("/threads/{thread_id}")
    async def delete_thread(thread_id: str, _: Annotated[Exactly, Query()]) -> Deletion:
        """Delete a thread for good, from the record and the text files. Its strikes stay counted."""
        return await manager.eraser.delete(thread_id)

    @routes.delete("/threads")
    async def delete_older(query: Annotated[Older, Query()]) -> Deletion:
        """Delete every thread in which nothing has been recorded since a time, which is UTC without a zone."""
        return await manager.eraser.delete(query.before)

    return routes
