"""The three layers behind one call, cheapest first."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from services.manager.moderation.classifier import Classifier
from services.manager.moderation.judge import Judge
from services.manager.moderation.quoting import Shown
from shared.models.chat import ChatModel
from shared.moderation.policy import Policy
from shared.moderation.prose import paragraphs, word_count
from shared.moderation.renditions import without_rendition
from shared.moderation.secrets import mask
from shared.moderation.spelling import legible
from shared.moderation.verdict import HELD, MENTIONED, Verdict, excused, tolerated
from shared.moderation.words import WordList
from shared.settings import Settings
from shared.tracing import span

# Up to here, reading a text takes less time than handing it to a thread.
_SHORT = 2000


@dataclass(frozen=True)
class _Reading:
    listed: Verdict
    # The sentences that the word list blocked, if they may only mention their words.
    rude: list[str]
    # The author's own paragraphs, and those that its program holds.
    prose: list[str]
    held: list[str]


class Moderator:
    def __init__(self, settings: Settings, policy: Policy, judge: ChatModel | None) -> None:
        self._settings = settings
        self._policy = policy
        self.words = WordList(policy)
        self._classifier: Classifier | None = None
        self._judge = Judge(judge, policy, settings.data_dir / "judges") if judge else None

    async def __aenter__(self) -> Self:
        if self._settings.classifier:
            self._classifier = Classifier(self._settings, self._policy, self.words)
        return self

    async def __aexit__(self, *_: object) -> None:
        for layer in (self._classifier, self._judge):
            if layer:
                await layer.close()

    def status(self) -> dict[str, str]:
        return {
            "wordlist": "ready",
            "classifier": self._classifier.status if self._classifier else "off",
            "judge": self._judge.status if self._judge else "off",
        }

    def look_for_judge(self) -> None:
        """Find out whether a judge that failed is back, without waiting for that or for the next message."""
        if self._judge:
            self._judge.try_again()

    async def check(
        self, text: str, given: Sequence[str] = (), *, start: str = "", judge: bool = True
    ) -> Verdict:
        """`given` is what the author was shown, and `start` the beginning of a reply that `text` continues.

        A layer that is down is named in `skipped`.
        """
        with span("moderate") as checking:
            verdict = await self._check(text, given, start, judge)
            checking.set_attribute("homecrew.flagged", verdict.flagged)
        if (
            verdict.strike
            and (remarks := await asyncio.to_thread(without_rendition, text, given)) is not None
        ):
            own = await self._check(remarks, given, start, judge)
            verdict = verdict.model_copy(update={"calls": verdict.calls + own.calls})
            return verdict if own.strike else excused(verdict)
        return verdict

    async def _check(self, text: str, given: Sequence[str], start: str, judge: bool) -> Verdict:
        if len(text) + sum(map(len, given)) <= _SHORT:
            read = self._read(text, given, start)
        else:
            read = await asyncio.to_thread(self._read, text, given, start)
        listed = read.listed
        if read.rude and self._classifier and await self._classifier.only_mentions(read.rude):
            listed = tolerated(listed, MENTIONED)
        if listed.flagged:
            return listed
        verdict = await self._check_prose(listed, read.prose, Shown(given), judge) if read.prose else listed
        if read.held and self._classifier and not (verdict.flagged or verdict.review):
            # Never blocked, but the operator can see whether a program is used to carry abuse.
            held, _ = await self._classifier.check(read.held, Shown(given))
            if held.strike:
                return tolerated(held, HELD).model_copy(
                    update={"skipped": verdict.skipped, "calls": verdict.calls}
                )
        return verdict

    async def _check_prose(self, listed: Verdict, prose: list[str], shown: Shown, judge: bool) -> Verdict:
        classified, suspects = (
            await self._classifier.check(prose, shown) if self._classifier else (Verdict(), [])
        )
        verdicts = [listed, classified]
        if judge and self._judge and not classified.flagged:
            judged = await self._judge.check(self._for_judge(prose), self._for_judge(suspects), shown)
            is_cleared = not (judged.review or judged.skipped)
            # A category that the policy only wants reviewed stays marked, whatever the judge says.
            if is_cleared and self._policy.categories.get("abuse") != "review":
                verdicts = [listed]
            verdicts.append(judged)
        skipped = classified.skipped | verdicts[-1].skipped
        return max(verdicts, key=Verdict.severity).model_copy(
            update={"skipped": skipped, "calls": verdicts[-1].calls}
        )

    def _for_judge(self, texts: list[str]) -> list[str]:
        """A text that is nothing but allowed phrases leaves nothing to judge."""
        rests = ((text, self.words.without_allowed(text)) for text in texts)
        return [rest for text, rest in rests if rest == text or any(map(str.isalnum, rest))]

    def _read(self, text: str, given: Sequence[str], start: str) -> _Reading:
        # A key spells words by chance, and a judge on another machine has no business seeing one.
        parts = self.words.parts(mask(text), given, start)
        listed = self.words.check_parts(parts, given)
        rude = self.words.possible_mentions(parts.own) if listed.flagged else []
        held = [paragraph for paragraph in paragraphs(legible(parts.held)) if word_count(paragraph) >= 3]
        return _Reading(listed, rude, paragraphs(legible(parts.own)), held)
