"""The exact prompt behind each reply.

A thread's prompts mostly repeat one another, so each is stored as its difference from the one before.
"""

from collections import OrderedDict

from services.manager.recordings.record import Record, Transaction
from shared.masking import masked_json
from shared.messages import Message
from shared.models.chat import Prompt, ToolCall, Turn
from shared.moderation.secrets import mask

_REMEMBERED_THREADS = 32


class PromptLog:
    def __init__(self, record: Record) -> None:
        self._record = record
        self._latest: OrderedDict[str | None, tuple[str, list[Turn]]] = OrderedDict()

    def add(self, transaction: Transaction, reply: Message, prompt: Prompt) -> None:
        base_id, base_turns = self._latest.get(reply.thread_id, (None, []))
        same = [ours == theirs for ours, theirs in zip(prompt.turns, base_turns, strict=False)]
        shared = [*same, False].index(False)
        own = [_masked(turn) for turn in prompt.turns[shared:]]
        stored = prompt.model_copy(update={"turns": own}).model_dump_json(exclude_defaults=True)
        transaction.execute(
            "INSERT INTO prompts VALUES (?, ?, ?, ?)", [reply.id, base_id if shared else None, shared, stored]
        )
        transaction.on_commit.append(lambda: self._remember(reply, prompt))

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

    def _remember(self, reply: Message, prompt: Prompt) -> None:
        self._latest[reply.thread_id] = (reply.id, prompt.turns)
        self._latest.move_to_end(reply.thread_id)
        if len(self._latest) > _REMEMBERED_THREADS:
            self._latest.popitem(last=False)


def _masked(turn: Turn) -> Turn:
    calls = [ToolCall.model_validate(masked_json(call.model_dump())) for call in turn.tool_calls]
    return Turn(role=turn.role, content=mask(turn.content), tool_calls=calls)
