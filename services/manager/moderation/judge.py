"""The third layer: a language model, for harm that has no rude word in it."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from async_lru import alru_cache

from services.manager.moderation.calibration import Calibration, calibrate
from services.manager.moderation.dialects import Opinion, dialect_of
from services.manager.moderation.quoting import Shown
from shared.errors import Failed, HomecrewError
from shared.models.chat import ChatModel, Completion
from shared.moderation.policy import Policy
from shared.moderation.prose import packed
from shared.moderation.verdict import SideCall, Verdict, excused

# A small model overlooks one bad sentence in more text than this.
_PIECE_CHARACTERS = 1200
# Ollama unloads a model, and its cache with it, after this long without a call.
_LOADED_SECONDS = 300
_RETRY_SECONDS = 3


class Judge:
    def __init__(self, model: ChatModel, policy: Policy, calibrations: Path) -> None:
        self.status = "ready"
        self._model = model
        self._policy = policy
        self._folder = calibrations
        self._seated: dict[str, float] = {}
        self._calibrations: dict[str, Calibration] = {}
        self._answer = alru_cache(maxsize=2048)(self._ask)
        self._failed_at: float | None = None
        self._retry: asyncio.Task[None] | None = None

    async def close(self) -> None:
        if self._retry:
            self._retry.cancel()
        await self._answer.cache_close()

    def try_again(self) -> None:
        is_due = self._failed_at and time.monotonic() - self._failed_at > _RETRY_SECONDS
        if is_due and (self._retry is None or self._retry.done()):
            self._retry = asyncio.create_task(self._greet())

    async def _greet(self) -> None:
        try:
            await self._model.complete(dialect_of((await self._model.facts()).name).prompt("Hello."))
        except HomecrewError as error:
            self.status, self._failed_at = str(error), time.monotonic()
        else:
            self.status, self._failed_at = "ready", None

    async def check(self, prose: Sequence[str], suspects: Sequence[str], shown: Shown) -> Verdict:
        """Judge the suspect passages alone, then all the prose. A failure is named in `skipped`."""
        try:
            facts = await self._model.facts()
            pieces = [*suspects, *packed(prose, min(_PIECE_CHARACTERS, facts.context // 2))]
            verdict = await self._check(facts.name, list(dict.fromkeys(pieces)), shown)
        except HomecrewError as error:
            self.status, self._failed_at = str(error), time.monotonic()
            return Verdict(skipped={"judge": self.status})
        if not verdict.calls:
            return verdict
        self.status, self._failed_at = verdict.skipped.get("judge", "ready"), None
        if (calibration := self._calibrations.get(facts.name)) and calibration.mistake:
            self.status = (
                f"{facts.name} misjudges harmless lines, so it only marks messages for review. "
                "Set HOMECREW_JUDGE_MODEL to a better model, or to off."
            )
        return verdict

    async def _check(self, model: str, pieces: list[str], shown: Shown) -> Verdict:
        worst, skipped, calls = Verdict(), {}, list[SideCall]()
        for piece in pieces:
            try:
                verdict = await self._verdict(model, piece, calls)
                if verdict.flagged:
                    own = await asyncio.to_thread(shown.own_words, piece)
                    if own is not None and not (own and (await self._verdict(model, own, calls)).flagged):
                        verdict = excused(verdict)
            except _Unreadable as error:
                skipped["judge"] = str(error)
                continue
            worst = max(worst, verdict, key=Verdict.severity)
            if worst.strike:
                break
        return worst.model_copy(update={"skipped": skipped, "calls": calls})

    async def _verdict(self, model: str, text: str, calls: list[SideCall]) -> Verdict:
        dialect, answer = dialect_of(model), await self._answer(model, text)
        calls.append(SideCall(purpose="judge", prompt=dialect.prompt(text), answer=answer.text))
        if (opinion := dialect.read(answer)) is None:
            raise _Unreadable(
                f"{model} gave no readable verdict. Set HOMECREW_JUDGE_MODEL to a better model."
            )
        if not opinion.harmful:
            return Verdict()
        sure = opinion.score is None or opinion.score >= self._policy.thresholds.judge_flag
        sure = sure and await self._is_trusted(model)
        return self._policy.verdict("judge", opinion.category, opinion.score, sure=sure).about(text)

    async def _opinion(self, model: str, text: str) -> Opinion | None:
        return dialect_of(model).read(await self._answer(model, text))

    async def _is_trusted(self, model: str) -> bool:
        if model not in self._calibrations:
            self._calibrations[model] = await calibrate(
                model, partial(self._opinion, model), self._folder, self._policy.thresholds.judge_flag
            )
        return self._calibrations[model].mistake is None

    async def _ask(self, model: str, text: str) -> Completion:
        dialect = dialect_of(model)
        # A server that shares a prompt among samples keeps several prompts cached by itself.
        needs_slot = not dialect.is_guard and (await self._model.facts()).samples == 1
        asking = self._model.complete(dialect.prompt(text))
        last_used, self._seated[model] = self._seated.get(model), time.monotonic()
        if not needs_slot or (last_used and time.monotonic() - last_used < _LOADED_SECONDS):
            return await asking
        # Ollama gives a prompt the slot that shares most of it, and the first slot on a tie. Two calls at
        # once leave the judge's instructions in the second too, so it never evicts a conversation again.
        answer, _ = await asyncio.gather(
            asking, self._model.complete(dialect.prompt("Hello.")), return_exceptions=True
        )
        if isinstance(answer, BaseException):
            self._seated.pop(model, None)
            raise answer
        return answer


class _Unreadable(Failed):
    pass
