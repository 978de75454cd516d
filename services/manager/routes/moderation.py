"""Trying a text against moderation, and reviewing what it flagged."""

import sqlite3
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field

from services.manager.manager import Manager
from services.manager.recordings.record import message_from
from shared.errors import NotFound
from shared.events import withheld
from shared.messages import Message, Text, Wire, now
from shared.moderation.policy import Phrase
from shared.moderation.secrets import mask
from shared.moderation.verdict import SideCall, Verdict
from shared.personas import MANAGER
from shared.web.app import operator_only, while_connected


class Trial(Wire):
    content: Text


class Finding(Verdict):
    """A verdict for the operator, who may see what set it off."""

    trigger: str | None = None
    # Whether a key or a token in it would be masked.
    secret: bool = False


class Flag(Wire):
    message: Message
    verdict: Verdict
    overturned_at: str | None = None
    # Whether it earned a strike that still stands.
    struck: bool = False
    # These come only with the text: the words that set it off, and what the judge was asked.
    trigger: str | None = None
    calls: list[SideCall] | None = None


class Flags(Wire):
    flags: list[Flag]


class Allowance(Wire):
    phrase: Annotated[Phrase, Field(max_length=2000)]


class Allowed(Wire):
    phrases: list[str]


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(tags=["moderation"], dependencies=[Depends(operator_only)])
    for part in (_flags, _allowed):
        routes.include_router(part(manager))

    @routes.post("/moderate")
    async def moderate(trial: Trial, request: Request, judge: bool = True, trigger: bool = False) -> Finding:
        """The verdict on any text, and with `trigger` what set it off. Nothing is stored, and nobody gets a strike."""
        with manager.scheduler.queue_of(MANAGER).place():
            verdict = await while_connected(request, manager.moderator.check(trial.content, judge=judge))
        is_masked = mask(trial.content) != trial.content
        return Finding(**dict(verdict), trigger=verdict.passage if trigger else None, secret=is_masked)

    return routes


def _flags(manager: Manager) -> APIRouter:
    routes = APIRouter(prefix="/flags")

    async def flagged(message_id: str) -> sqlite3.Row:
        row = await manager.messages.row(message_id)
        if row is None or not row["flagged"]:
            raise NotFound("No flagged message has that id. `homecrew flags list` shows them.")
        return row

    def hidden(row: sqlite3.Row) -> Flag:
        return Flag(
            message=withheld(message_from(row)),
            verdict=Verdict.model_validate_json(row["verdict"]),
            overturned_at=row["overturned_at"],
            struck=bool(manager.strikes.earned_by(row["sender"], row["id"])),
        )

    @routes.get("")
    async def flags(limit: Annotated[int, Query(ge=1, le=1000)] = 50, before: str | None = None) -> Flags:
        """Blocked messages and those marked for review, newest first, with their text hidden."""
        last = (await flagged(before))["seq"] if before else 2**62
        sql = "SELECT * FROM messages WHERE flagged AND seq < ? ORDER BY seq DESC LIMIT ?"
        return Flags(flags=[hidden(row) for row in await manager.record.rows(sql, [last, limit])])

    @routes.get("/{message_id}")
    async def flag(message_id: str) -> Flag:
        """One flag, with its text and what set it off."""
        found = hidden(row := await flagged(message_id))
        found.message, found.calls = message_from(row), await manager.prompts.calls_about(message_id)
        # Neither an agent's own door nor an older Homecrew says what the word list found.
        found.trigger = row["passage"] or manager.moderator.words.check(found.message.content).passage
        return found

    @routes.post("/{message_id}/overturn")
    async def overturn(message_id: str) -> Flag:
        """Call a flag wrong. Its strike is taken back, and the same text earns no other. It stays undelivered."""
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
        return hidden(await flagged(message_id))

    return routes


def _allowed(manager: Manager) -> APIRouter:
    routes = APIRouter(prefix="/allowed")

    @routes.get("")
    async def allowed() -> Allowed:
        """The phrases that were allowed here. Those of policy.toml hold beside them."""
        return Allowed(phrases=manager.allowed.phrases)

    @routes.post("")
    async def allow(body: Allowance) -> Allowed:
        """Have every layer skip a phrase from now on, at the agents' own doors too."""
        await manager.allowed.add(mask(body.phrase))
        await manager.roster.sync_all()
        return await allowed()

    @routes.delete("")
    async def disallow(phrase: str) -> Allowed:
        await manager.allowed.remove(phrase)
        await manager.roster.sync_all()
        return await allowed()

    return routes
