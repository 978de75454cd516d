"""The exact prompt behind each reply, each summary and each of the judge's verdicts.

A thread's prompts mostly repeat one another, so each is stored as its difference from the one before.
"""

from collections import OrderedDict
from collections.abc import Iterable

from services.manager.recordings.record import Record, Transaction
from shared.masking import masked_json
from shared.messages import Message, new_id
from shared.models.chat import Prompt, ToolCall, Turn
from shared.moderation.secrets import mask
from shared.moderation.verdict import SideCall

_REMEMBERED_CHAINS = 64
# A thread's id, and whether these are the judge's prompts in it.
type _Chain = tuple[str | None, bool]


class PromptLog:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._latest: OrderedDict[_Chain, tuple[str, list[Turn]]] = OrderedDict()

    def add(self, transaction: Transaction, reply: Message, prompt: Prompt) -> None:
        self._store(transaction, reply.id, (reply.thread_id, False), prompt, leads=True)

    def add_calls(self, transaction: Transaction, about: Message, calls: Iterable[SideCall]) -> None:
        """A summary's prompt is mostly the thread's. The judge's are mostly the first that it got there."""
        for call in calls:
            call_id, chain = new_id(), (about.thread_id, call.purpose == "judge")
            transaction.execute(
                "INSERT INTO side_calls VALUES (?, ?, ?, ?)",
                [call_id, about.id, call.purpose, mask(call.answer)],
            )
            self._store(transaction, call_id, chain, call.prompt, leads=chain not in self._latest)

    async def calls_about(self, message_id: str) -> list[SideCall]:
        rows = await self._record.rows(
            "SELECT * FROM side_calls WHERE message_id = ? ORDER BY rowid", [message_id]
        )
        return [
            SideCall(purpose=row["purpose"], prompt=prompt, answer=row["answer"])
            for row in rows
            if (prompt := await self.behind(row["id"]))
        ]

    async def behind(self, message_id: str) -> Prompt | None:
        rows = await self._record.rows(
            "WITH RECURSIVE chain AS (SELECT *, 0 AS depth FROM prompts WHERE message_id = ? UNION ALL "
            "SELECT p.*, depth + 1 FROM prompts p JOIN chain ON p.message_id = chain.base_id) "
            "SELECT shared, prompt FROM chain ORDER BY depth DESC",
            [message_id],
        )
        prompt: Prompt | None = None
        for row in rows:
            inherited = prompt.turns[: row["shared"]] if prompt else []
            prompt = Prompt.model_validate_json(row["prompt"])
            prompt.turns = inherited + prompt.turns
        return prompt

    def forget(self) -> None:
        """After a deletion, so that no new prompt is stored as its difference from one that is gone."""
        self._latest.clear()

    def _store(
        self, transaction: Transaction, key: str, chain: _Chain, prompt: Prompt, *, leads: bool
    ) -> None:
        """With `leads`, the chain's next prompt is stored as its difference from this one."""
        base_id, base_turns = self._latest.get(chain, (None, []))
        same = [ours == theirs for ours, theirs in zip(prompt.turns, base_turns, strict=False)]
        shared = [*same, False].index(False)
        own = [_masked(turn) for turn in prompt.turns[shared:]]
        stored = prompt.model_copy(update={"turns": own}).model_dump_json(exclude_defaults=True)
        transaction.execute(
            "INSERT INTO prompts VALUES (?, ?, ?, ?)", [key, base_id if shared else None, shared, stored]
        )
        if leads:
            transaction.on_commit.append(lambda: self._remember(key, chain, prompt))

    def _remember(self, key: str, chain: _Chain, prompt: Prompt) -> None:
        self._latest[chain] = (key, prompt.turns)
        self._latest.move_to_end(chain)
        if len(self._latest) > _REMEMBERED_CHAINS:
            self._latest.popitem(last=False)


def _masked(turn: Turn) -> Turn:
    calls = [ToolCall.model_validate(masked_json(call.model_dump())) for call in turn.tool_calls]
    return Turn(role=turn.role, content=mask(turn.content), tool_calls=calls)
