"""The three layers behind one call, cheapest first."""

import asyncio
from collections.abc import Sequence
from typing import Self

from services.manager.moderation.classifier import Classifier
from services.manager.moderation.judge import Judge
from services.manager.moderation.quoting import Shown
from shared.models.chat import ChatModel
from shared.moderation.policy import Policy
from shared.moderation.prose import paragraphs
from shared.moderation.secrets import mask
from shared.moderation.spelling import legible
from shared.moderation.verdict import Verdict
from shared.moderation.words import WordList
from shared.settings import Settings

# Up to here, reading a text takes less time than handing it to a thread.
_SHORT = 2000


class Moderator:
    def __init__(self, settings: Settings, policy: Policy, judge: ChatModel | None) -> None:
        self._settings = settings
        self._policy = policy
        self._words = WordList(policy)
        self._classifier: Classifier | None = None
        self._judge = Judge(judge, policy, settings.data_dir / "judges") if judge else None

    async def __aenter__(self) -> Self:
        if self._settings.classifier:
            self._classifier = Classifier(self._settings, self._policy, self._words)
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

    async def check(
        self, text: str, given: Sequence[str] = (), *, start: str = "", judge: bool = True
    ) -> Verdict:
        """`given` is what the author was shown, and `start` the beginning of a reply that `text` continues.

        A layer that is down is named in `skipped`.
        """
        if len(text) + sum(map(len, given)) <= _SHORT:
            listed, prose = self._read(text, given, start)
        else:
            listed, prose = await asyncio.to_thread(self._read, text, given, start)
        if listed.flagged or not prose:
            return listed

        shown = Shown(given)
        classified, suspects = (
            await self._classifier.check(prose, shown) if self._classifier else (Verdict(), [])
        )
        verdicts = [listed, classified]
        if judge and self._judge and not classified.flagged:
            judged = await self._judge.check(prose, suspects, shown)
            is_cleared = not (judged.review or judged.skipped)
            # A category that the policy only wants reviewed stays marked, whatever the judge says.
            if is_cleared and self._policy.categories.get("abuse") != "review":
                verdicts = [listed]
            verdicts.append(judged)
        skipped = classified.skipped | verdicts[-1].skipped
        return max(verdicts, key=Verdict.severity).model_copy(update={"skipped": skipped})

    def _read(self, text: str, given: Sequence[str], start: str) -> tuple[Verdict, list[str]]:
        # A key spells words by chance, and a judge on another machine has no business seeing one.
        text = mask(text)
        verdict = self._words.check(text, given)
        known = set(paragraphs(legible(start)))
        prose = [] if verdict.flagged else paragraphs(legible(f"{start}\n{text}"))
        return verdict, [paragraph for paragraph in prose if paragraph not in known]
