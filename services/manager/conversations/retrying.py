"""Asking again: after a failure, for another reply, or in other words."""

import sqlite3

from services.manager.conversations.asking import ask
from services.manager.conversations.rounds import direction_id
from services.manager.conversations.streaming import Watcher
from services.manager.exchange import Answer
from services.manager.manager import Manager
from services.manager.recordings.record import message_from
from shared.errors import Conflict, InvalidInput
from shared.messages import Id, Message, Text, Wire, new_id
from shared.personas import MANAGER
from shared.web.guard import OPERATOR


class Edit(Wire):
    content: Text
    # For the new message, so that an edit which is sent twice counts once.
    id: Id | None = None


async def retry(manager: Manager, message_id: str, watch: Watcher | None) -> Answer:
    """A message that has no answer is delivered again. A reply is written anew, in place of itself and all after it."""
    row = await _open_to_change(manager, message_id)
    asked = (
        await manager.messages.require(asked_id) if (asked_id := await _answered_by(manager, row)) else row
    )
    if asked["kind"] == "blocked":
        raise Conflict("Moderation refused that message. Put it in other words.")
    if asked["replaced"]:
        raise Conflict("That message has been replaced. Retry the one that took its place.")
    message = message_from(asked)
    if asked["posted_by"] == MANAGER and not message.cue:
        raise Conflict(
            "That was a step with a prompt of its own, such as a review's. Run that again as a whole."
        )
    # A reply that is replaced already makes this a second copy of the same wish.
    if asked["answer_id"] and not row["replaced"]:
        await _replace(manager, await manager.messages.require(asked["answer_id"]), message)
    elif row is asked and message.id == direction_id(
        message.in_reply_to or "", message.recipient, message.content
    ):
        # The rest of its round may be missing too, and a vote has to be counted again.
        message = message_from(await manager.messages.require(message.in_reply_to or ""))
    return await ask(manager, message, posted_by=OPERATOR, watch=watch)


async def edit(manager: Manager, message_id: str, edited: Edit, watch: Watcher | None) -> Answer:
    """Send a message again in other words. It replaces the old one and all that followed."""
    row = await _open_to_change(manager, message_id)
    old = message_from(row)
    if manager.team.find(old.sender):
        raise InvalidInput("Only a person's message can be edited. Retry an agent's reply to get another.")
    kept = {name: getattr(old, name) for name in ("sender", "recipient", "performative", "thread_id", "cue")}
    message = Message(**kept, content=edited.content, id=edited.id or new_id())
    # An edit that moderation is about to refuse must cost the thread nothing.
    if not (
        await manager.messages.row(message.id) or (await manager.moderator.check(message.content)).flagged
    ):
        await _replace(manager, row, message)
    return await ask(manager, message, posted_by=OPERATOR, watch=watch)


async def _replace(manager: Manager, first: sqlite3.Row, message: Message) -> None:
    """Only once it is known that the agent is there to answer."""
    if not manager.team.is_group(message.recipient):
        if not manager.switchboard.may_speak(agent := manager.team.member(message.recipient).id):
            raise Conflict(f"{agent} is shut down. Reinstate it first.")
        await manager.switchboard.voices.require(agent)
    await manager.messages.replace_from(first)


async def _open_to_change(manager: Manager, message_id: str) -> sqlite3.Row:
    row = await manager.messages.require(message_id)
    if await manager.record.rows("SELECT 1 FROM builds WHERE id = ?", [row["thread_id"]]):
        raise Conflict("That message is part of a build. Resume the build, or run it again.")
    if row["thread_id"] in manager.live.moment().discussions:
        raise Conflict("A discussion is running in that thread. Stop it first.")
    return row


async def _answered_by(manager: Manager, row: sqlite3.Row) -> str | None:
    """The id of the message to which this is, or was, the answer."""
    reply = message_from(row)
    is_answer = row["kind"] == "notice" or (manager.team.find(reply.sender) and "model" in reply.metadata)
    return reply.in_reply_to if is_answer else None
