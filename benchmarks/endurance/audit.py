"""Comparing what a team acknowledged with what its record and text files hold."""

import json
from collections import Counter, defaultdict
from collections.abc import AsyncIterator

from benchmarks.endurance.callers import Callers
from services.manager.recordings.record import Record
from shared.events import Event, entry_for
from shared.settings import Settings


async def faults(settings: Settings, callers: Callers, warning_counts: dict[str, int]) -> AsyncIterator[str]:
    async with Record.open(settings) as record:
        events = await record.events(limit=-1)
        strikes = await record.rows("SELECT * FROM strikes")
        [(integrity,)] = await record.rows("PRAGMA integrity_check(1)")
    if integrity != "ok":
        yield f"The database is damaged: {integrity}"

    stored, replies = defaultdict(list), defaultdict(list)
    for event in events:
        if event.message:
            stored[event.message.id].append(event.message.content)
            if event.kind == "message":
                replies[event.message.in_reply_to].append((event.message.id, event.message.content))
    struck = Counter(row["message_id"] or row["reason"] for row in strikes)
    for message_id, (sent, reply) in callers.answered.items():
        if stored[message_id] != [sent["content"]]:
            yield f"The message {message_id} is stored {len(stored[message_id])} times, or with other text."
        if replies[message_id] != [(reply["id"], reply["content"])]:
            yield f"The message {message_id} has {len(replies[message_id])} replies, or not the one given."

    flagged = [event.message for event in events if event.kind == "flag" and event.message]
    apologies = [id for id, (_, reply) in callers.answered.items() if reply["performative"] == "apologize"]
    if Counter(one.in_reply_to or one.id for one in flagged) != Counter(apologies):
        yield f"{len(apologies)} apologies were given, and the record's {len(flagged)} flags are not theirs."
    due = {one.id: True for one in flagged} | callers.warnings
    for cause in due.keys() | struck.keys():
        if not due.get(cause, False) <= struck[cause] <= (cause in due):
            yield f"{cause} earned {struck[cause]} strikes."
    if Counter(warning_counts) != Counter(row["agent"] for row in strikes):
        yield f"The agents count {warning_counts}, which the record does not."

    undisturbed = callers.builds[0]
    for build in callers.builds:
        steps, turns = _steps(events, build["id"]), build["usage"]["turns"]
        if build["status"] != "verified":
            yield f"The build {build['id']} is {build['status']}: {build.get('error') or build['summary']}"
        elif (steps, turns) != (_steps(events, undisturbed["id"]), undisturbed["usage"]["turns"]):
            yield f"The build {build['id']} counts {turns} steps, and took these: {steps}"

    days = sorted(settings.home.glob("recordings/conversation-*.txt"))
    if "".join(day.read_text() for day in days) != "".join(map(entry_for, events)):
        yield "The recordings differ from the record."
    logged = [json.loads(line)["id"] for line in settings.flagged_log_path.read_text().splitlines()]
    if logged != [one.id for one in flagged]:
        yield "The flagged log differs from the record."
    if callers.events != [event.id for event in events]:
        yield f"The event stream gave {len(callers.events)} events, and the record has {len(events)}."


def _steps(events: list[Event], build_id: str) -> list[str]:
    """The user's request, and the task of each step each time that it was answered."""
    messages = [event.message for event in events if event.message and event.thread_id == build_id]
    answered = {one.in_reply_to for one in messages}
    return [one.content for one in messages if one.sender == "user" or one.id in answered]
