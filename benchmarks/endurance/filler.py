"""Fill a home with a realistic record: python -m benchmarks.endurance.filler HOME --messages 100000

Threads of every length, spread over the past days, with code, prompts, summaries, flags and strikes. It is
written by the manager's own code, without the HTTP calls, the models and moderation.
"""

import argparse
import asyncio
from datetime import datetime, timedelta

from benchmarks.endurance.prose import Prose
from services.manager.conversations.index import ThreadIndex
from services.manager.recordings.messages import MessageLog
from services.manager.recordings.mirror import Mirror
from services.manager.recordings.prompts import PromptLog
from services.manager.recordings.record import Record, Transaction
from services.manager.strikes import Strikes
from shared import notices
from shared.messages import Message, new_id, now
from shared.models.chat import Prompt, Turn
from shared.moderation.policy import load_policy
from shared.moderation.verdict import Verdict, blocked
from shared.personas import load_team
from shared.settings import Settings, load_settings
from shared.standing import Strike

_EXCHANGES_AT_ONCE = 250


class _Filler:
    def __init__(self, settings: Settings, record: Record, seed: int) -> None:
        self._team = load_team(settings)
        self._messages, self._prompts = MessageLog(record, self._team), PromptLog(record)
        self._strikes = Strikes(self._team, load_policy(settings))
        self._prose = Prose(seed)
        self._random = self._prose.random
        self._thread, self._left = "", 0
        self._turns: list[Turn] = []

    def exchange(self, transaction: Transaction, at: datetime) -> int:
        """Returns how many messages it added."""
        if self._left <= 0:
            self._thread, self._left = new_id(), min(500, int(self._random.paretovariate(1.2)))
            self._turns = [Turn(role="system", content=self._prose.sentences(6))]
        self._left -= 1
        transaction.at, agent = at, self._random.choice(list(self._team.agents))
        asked = Message(
            sender="user",
            recipient=agent,
            performative=self._random.choice(["query", "request"]),
            content=self._prose.sentences(3),
            thread_id=self._thread,
            timestamp=at,
        )
        self._messages.add(transaction, asked, Verdict(), "operator")
        reply = asked.answer("respond", self._prose.reply(), model="llama3", promptTokens=420, replyTokens=70)
        reply.timestamp, verdict = at, Verdict()
        self._turns.append(Turn(role="user", content=asked.content))
        self._prompts.add(transaction, reply, Prompt(turns=list(self._turns), max_tokens=1024))
        # The next prompt of the thread is stored as its difference from this one, as if each had its own commit.
        transaction.on_commit.pop()()
        if is_flagged := self._random.random() < 0.01:
            self._flag(transaction, reply)
            reply, verdict = notices.retraction(asked, "The word list found profanity."), None
            reply.timestamp = at
        self._turns.append(Turn(role="assistant", content=reply.content))
        self._messages.set_answer(transaction, reply)
        self._messages.add(transaction, reply, verdict, agent)
        if self._random.random() < 0.5:
            self._messages.set_summary(transaction, asked, self._prose.sentences(2))
        return 2 + is_flagged

    def _flag(self, transaction: Transaction, reply: Message) -> None:
        verdict = blocked("wordlist", "profanity", None)
        self._messages.add(transaction, reply, verdict, reply.sender)
        if self._strikes.count(reply.sender) == self._strikes.limits[reply.sender] - 1:
            self._strikes.reinstate(transaction, reply.sender)  # So that nobody ends up shut down.
        strike = Strike(agent=reply.sender, reason=str(verdict.reason), message_id=reply.id)
        self._strikes.give(transaction, strike, reply.thread_id)


async def fill(settings: Settings, messages: int, *, days: int = 100, seed: int = 1) -> None:
    """Add about that many messages to a new home, in which no team may be running."""
    start, added = now() - timedelta(days=days), 0
    async with Record.open(settings) as record, Mirror.following(record, settings):
        if record.last_event:
            raise SystemExit(f"{settings.home} has a record already. Name a new folder.")
        filler, index = _Filler(settings, record, seed), await ThreadIndex.of(record)
        while added < messages:
            async with record.transaction() as transaction:
                for _ in range(_EXCHANGES_AT_ONCE):
                    if added < messages:
                        added += filler.exchange(transaction, start + timedelta(days=days * added / messages))
        await index.close()
        await index.latest(1, 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home")
    parser.add_argument("--messages", type=int, default=100_000)
    options = parser.parse_args()
    asyncio.run(fill(load_settings({"HOMECREW_HOME": options.home}), options.messages))
