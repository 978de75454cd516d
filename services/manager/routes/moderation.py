"""Trying a text against moderation, and reviewing what it flagged."""

import sqlite3
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request

from services.manager.manager import Manager
from services.manager.recordings.record import message_from
from shared.errors import NotFound
from shared.events import withheld
from shared.messages import Message, Text, Wire, now
from shared.moderation.verdict import Verdict
from shared.personas import MANAGER
from shared.web.app import operator_only, while_connected


class Trial(Wire):
    content: Text


class Flag(Wire):
    message: Message
    verdict: Verdict
    overturned_at: str | None = None

    @classmethod
    def of(cls, row: sqlite3.Row, *, reveal: bool = False) -> Flag:
        message = message_from(row)
        return cls(
            message=message if reveal else withheld(message),
            verdict=Verdict.model_validate_json(row["verdict"]),
            overturned_at=row["overturned_at"],
        )


class Flags(Wire):
    flags: list[Flag]


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["moderation"], dependencies=[Depends(operator_only)])

    async def flagged(message_id: str) -> sqlite3.Row:
        row = await manager.messages.row(message_id)
        if row is None or not row["flagged"]:
            raise NotFound("No flagged message has that id. `homecrew flags list` shows them.")
        return row

    @routes.post("/moderate")
    async def moderate(trial: Trial, request: Request) -> Verdict:
        """The verdict on any text. Nothing is stored, and nobody gets a strike."""
        with manager.scheduler.queue_of(MANAGER).place():
            return await while_connected(request, manager.moderator.check(trial.content))

    @routes.get("/flags")
    async def flags(limit: Annotated[int, Query(ge=1, le=1000)] = 50, before: str | None = None) -> Flags:
        """Blocked messages and those marked for review, newest first, with their text hidden."""
        last = (await flagged(before))["seq"] if before else 2**62
        sql = "SELECT * FROM messages WHERE flagged AND seq < ? ORDER BY seq DESC LIMIT ?"
        return Flags(flags=[Flag.of(row) for row in await manager.record.rows(sql, [last, limit])])

    @routes.get("/flags/{message_id}")
    async def flag(message_id: str) -> Flag:
        """One flag, with its text."""
        return Flag.of(await flagged(message_id), reveal=True)

    @routes.post("/flags/{message_id}/overturn")
    async def overturn(message_id: str) -> Flag:
        """Call a flag wrong, and take back the strike that it earned. The message stays undelivered."""
        row = await flagged(message_id)
        if row["overturned_at"] is None:
            async with manager.record.transaction() as transaction:
                sql = "UPDATE messages SET overturned_at = ? WHERE id = ?"
                transaction.execute(sql, [now().isoformat(), message_id])
                manager.strikes.take_back(transaction, row["sender"], message_id)
                transaction.event(
                    "overturned", {"agent": row["sender"], "messageId": message_id}, row["thread_id"]
                )
            await manager.roster.sync(row["sender"])
        return Flag.of(await flagged(message_id))

    return routes
