"""Finding a front end's history in the record.

A front end sends the whole chat with each message, and may have edited it. A turn that the record knows stands
for the messages stored then. Any other is moderated and stored now, as the user's words, whatever its role.
Every branch of a chat stays in one thread, and the agents see only the branch that was sent. A chat is known by
its latest exchange, so one that has had none gets a thread of its own, whatever words it opens with.
"""

import json
import sqlite3
from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate

from services.manager.doors.chat.request import Turn, turn_of
from services.manager.doors.wording import key_of, question, replies_of
from services.manager.exchange import Answer
from services.manager.manager import Manager
from services.manager.recordings.record import message_from
from shared.messages import MAX_CONTENT, History, Message, Sampling, new_id
from shared.models import chat
from shared.notices import Refused
from shared.personas import TEAM
from shared.speaking.script import AS_ASSISTANT, AS_SYSTEM
from shared.web.guard import OPERATOR

# Older turns are left out unread, which bounds what one request can cost.
MOST_TURNS = 200
MOST_CHARACTERS = 200_000
_SENDERS = {"system": AS_SYSTEM, "user": "user", "assistant": AS_ASSISTANT, "tool": "user.tool"}

_LIKELY_THREADS = """SELECT thread_id, count(*) AS turns, sum(key IN (SELECT value FROM json_each(?2))) AS shared,
    (SELECT kind FROM events WHERE thread_id = t.thread_id ORDER BY id DESC LIMIT 1) AS latest
    FROM chat_turns t WHERE thread_id IN (
        SELECT thread_id FROM chat_turns WHERE link IN (SELECT value FROM json_each(?1)) ORDER BY rowid DESC LIMIT 50
    ) GROUP BY thread_id ORDER BY shared DESC, turns, max(rowid) DESC"""


@dataclass(frozen=True)
class _Mark:
    turn: Turn
    # Names the turn within its thread.
    key: str
    # Names it together with the turn before, which tells one chat from another.
    link: str | None
    is_opening: bool = True


class Chat:
    def __init__(self, manager: Manager, turns: list[Turn], user: str | None) -> None:
        self._manager = manager
        self._user = user
        self._repeats: Counter[tuple[str, str]] = Counter()
        self._before = ""
        *earlier, self._last = map(self._mark, turns)
        instructions = [mark for mark in earlier if mark.turn.role == "system"]
        # A front end keeps a turn that was refused for its size, which must not end the chat.
        said = [mark for mark in earlier[len(instructions) :] if len(mark.turn.text) <= MAX_CONTENT]
        sizes = accumulate(len(mark.turn.text) for mark in reversed(said[-MOST_TURNS:]))
        kept = sum(size <= MOST_CHARACTERS for size in sizes)
        self._earlier = [*instructions, *said[len(said) - kept :]]
        self._omitted = len(earlier) - len(self._earlier)
        self._keys = json.dumps([mark.key for mark in (*self._earlier, self._last)])
        self.thread_id = new_id()
        # Those that were not left out, once the chat is open.
        self.turns: list[Turn] = []

    async def open(self, recipient: str, sampling: Sampling) -> tuple[Message, History]:
        """The message to send, and what its recipients may see."""
        last = self._last.turn
        asked = question(recipient, last.text, sampling=sampling, **{"from": _SENDERS[last.role]})
        self.thread_id = await self._thread() or self.thread_id
        known = await self._known()
        history = History(omitted=self._omitted)
        for mark in self._earlier:
            if rows := known.get(mark.key):
                messages = [message_from(row) for row in rows if row["kind"] == "said"]
            elif await self._was_refused(mark):
                messages = []
            else:
                messages = [await self._keep(mark)]
            if mark.turn.role == "assistant" and len(messages) == 1 and history.messages:
                messages[0].in_reply_to = history.messages[-1].id  # That turn may have been edited since.
            history.messages += messages
            self.turns += [mark.turn] * bool(messages)
        self.turns.append(last)

        asked.thread_id = self.thread_id
        for row in known.get(self._last.key, []):
            if row["digest"] == asked.digest() and row["kind"] != "blocked":
                asked.id = row["id"]
                return asked, history
        await self._note(self._last, [asked.id])
        return asked, history

    async def close(self, said: chat.Turn, answer: Answer) -> None:
        """Note what `said` stands for, since it will come back as a turn of the assistant."""
        ids = []
        for reply in replies_of(answer):
            is_cued = reply.in_reply_to != answer.original_message.id
            ids += [str(reply.in_reply_to), reply.id] if is_cued else [reply.id]
        await self._note(self._mark(turn_of(said, "the answer")), ids)

    def _mark(self, turn: Turn) -> _Mark:
        self._repeats[turn.role, turn.text] += 1
        key = key_of(turn.role, turn.text, self._repeats[turn.role, turn.text])
        if turn.role == "system":  # Many chats share one, and some front ends put the time in it.
            return _Mark(turn, key, None)
        before, self._before = self._before, turn.text
        return _Mark(turn, key, key_of(self._user, before, turn.role, turn.text), is_opening=not before)

    async def _thread(self) -> str | None:
        """The thread that this chat goes on in. Of two that fit, the one with less that is foreign to it."""
        answered = list(self._earlier)
        while answered and answered[-1].turn.role == "tool":  # The results of several calls come at once.
            answered.pop()
        for thread in await self._threads_with([mark for mark in answered[-2:] if not mark.is_opening]):
            if thread["shared"] * 2 > len(answered):
                return str(thread["thread_id"])
        # With no answer to know it by: a thread whose reply failed, and that holds only this chat's own turns.
        for thread in await self._threads_with([*self._earlier[-2:], self._last]):
            if thread["latest"] == "failure" and thread["shared"] == thread["turns"]:
                return str(thread["thread_id"])
        return None

    async def _threads_with(self, marks: list[_Mark]) -> list[sqlite3.Row]:
        links = json.dumps([mark.link for mark in marks])
        return await self._manager.record.rows(_LIKELY_THREADS, [links, self._keys])

    async def _known(self) -> dict[str, list[sqlite3.Row]]:
        """The thread's messages for each turn that it has."""
        known: dict[str, list[sqlite3.Row]] = {}
        for row in await self._manager.record.rows(
            "SELECT t.key, m.* FROM chat_turns t, json_each(t.message_ids) listed "
            "JOIN messages m ON m.id = listed.value "
            "WHERE t.thread_id = ? AND t.key IN (SELECT value FROM json_each(?)) ORDER BY m.seq",
            [self.thread_id, self._keys],
        ):
            known.setdefault(row["key"], []).append(row)
        return known

    async def _was_refused(self, mark: _Mark) -> bool:
        """In any thread, since a chat that opens with a refusal goes on in a new one."""
        sql = (
            "SELECT 1 FROM chat_turns JOIN messages m ON m.id = json_extract(message_ids, '$[0]') "
            "WHERE link = ? AND m.kind = 'blocked' LIMIT 1"
        )
        return bool(await self._manager.record.rows(sql, [mark.link]))

    async def _keep(self, mark: _Mark) -> Message:
        turn = mark.turn
        fields = {"from": _SENDERS[turn.role], "performative": "inform", "threadId": self.thread_id}
        try:
            kept = await self._manager.switchboard.keep(
                question(TEAM, turn.text, **fields), posted_by=OPERATOR
            )
        except Refused as refused:
            refused.problem.error = f"In {turn.place}: {refused}"
            raise
        await self._note(replace(mark, link=None), [kept.id])  # Many chats may be given the same examples.
        return kept

    async def _note(self, mark: _Mark, message_ids: list[str]) -> None:
        async with self._manager.record.transaction() as transaction:
            transaction.execute(
                "REPLACE INTO chat_turns (thread_id, key, link, message_ids) VALUES (?, ?, ?, ?)",
                [self.thread_id, mark.key, mark.link, json.dumps(message_ids)],
            )
