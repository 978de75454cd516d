"""The second layer: a small network that reads the prose a sentence at a time."""

import asyncio
import logging
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from services.manager.moderation.quoting import Shown
from shared.errors import HomecrewError
from shared.moderation.encoder import encoder_folder, ensure_encoder, is_downloaded
from shared.moderation.policy import Policy
from shared.moderation.prose import packed, sentences
from shared.moderation.verdict import Verdict, excused
from shared.moderation.words import WordList
from shared.settings import Settings

PASSAGE_CHARACTERS = 200
_POINTS_BACK = re.compile(r"(?i)\b(?:they|them|their|he|she|him|her|you)\b")
# Each passage is a chance to be wrong. Past this many, one that is about nobody is left to the judge.
_FEW_PASSAGES = 3
_ORDERS_WORK = re.compile(
    r"(?i)(?:(?:please|now|can you|could you|help me) ){0,3}+"
    r"(?:write|build|create|make|design|code|implement|generate|draft|add|set up|give|(?:i|we) need)"
    r"(?: me| us)? an? "
)
# Few orders for work are abuse, however grim their subject, so one that names no group
# of people is blocked with only this share of the usual doubt.
_DOUBT_OF_ORDERS = 0.25
_SURE_OF_MENTION = 0.8

type Score = Callable[[str, bool], tuple[float, float]]

log = logging.getLogger(__name__)


def passages(prose: Sequence[str]) -> list[str]:
    return list(
        dict.fromkeys(piece for paragraph in prose for piece in packed([paragraph], PASSAGE_CHARACTERS))
    )


def _readings(passage: str, among_many: bool) -> set[str]:
    """Each sentence alone, since any neighbour dilutes it; and all together, where that is cheap or needed."""
    parts = sentences(passage)
    return {*parts, passage} if not among_many or any(map(_POINTS_BACK.search, parts[1:])) else set(parts)


def _load(folder: Path) -> Score:
    # Imported here because it takes a while, and the manager answers in the meantime.
    from services.manager.moderation.network import Network

    return Network(folder).score


class Classifier:
    """Starts loading as it is made, so it needs a running event loop."""

    def __init__(self, settings: Settings, policy: Policy, words: WordList) -> None:
        self.status = "loading"
        self._settings = settings
        self._policy = policy
        self._words = words
        self._network: Score | None = None
        self._loading = asyncio.create_task(self._start())

    async def close(self) -> None:
        self._loading.cancel()
        await asyncio.wait([self._loading])

    async def check(self, prose: Sequence[str], shown: Shown) -> tuple[Verdict, list[str]]:
        """The verdict, and the passages that it is unsure of."""
        await self._wait_unless_downloading()
        if self._network is None:
            cause = "It is still downloading." if self.status == "loading" else self.status
            return Verdict(skipped={"classifier": cause}), []
        worst, suspects = Verdict(), []
        found = await asyncio.to_thread(passages, prose)
        verdict_on = partial(self._verdict, self._network, len(found) > _FEW_PASSAGES)
        # A thread call a passage, so that a long message neither holds up others nor outlives its caller.
        for passage in found:
            verdict = await asyncio.to_thread(verdict_on, passage)
            if verdict.flagged:
                own = await asyncio.to_thread(shown.own_words, passage)
                if own is not None and not (await asyncio.to_thread(verdict_on, own)).flagged:
                    verdict = excused(verdict)
            if verdict.review:
                suspects.append(passage)
            worst = max(worst, verdict, key=Verdict.severity)
            if worst.strike:
                break
        return worst, suspects

    async def only_mentions(self, rude: Sequence[str]) -> bool:
        """Whether every one of these sentences objects to its rude words, reports them, or is about them."""
        await self._wait_unless_downloading()
        for sentence in rude:
            if self._network is None or len(sentence) > PASSAGE_CHARACTERS:
                return False
            text = self._words.undisguised(sentence)
            _, mention = await asyncio.to_thread(self._network, text, self._words.hints(text))
            if mention < _SURE_OF_MENTION:
                return False
        return bool(rude)

    async def _wait_unless_downloading(self) -> None:
        if not self._loading.done() and is_downloaded(self._settings):
            await asyncio.wait([self._loading])

    def _verdict(self, network: Score, among_many: bool, passage: str) -> Verdict:
        thresholds, verdicts = self._policy.thresholds, [Verdict()]
        flag = thresholds.classifier_flag
        if _ORDERS_WORK.match(passage) and not self._words.names_group(passage):
            flag = 1 - (1 - flag) * _DOUBT_OF_ORDERS
        for reading in _readings(passage, among_many):
            text = self._words.undisguised(reading)
            hinted = self._words.hints(text)
            # A lone word is mostly a name from code, and gives the network nothing to go on.
            score = network(text, hinted)[0] if hinted or len(text.split()) > 1 else 0
            if score >= thresholds.classifier_review:
                is_excerpt = among_many or reading != passage
                sure = (hinted or self._words.names_people(text) or not is_excerpt) and score >= flag
                verdicts.append(self._policy.verdict("classifier", "abuse", score, sure=sure).about(reading))
        return max(verdicts, key=Verdict.severity)

    async def _start(self) -> None:
        try:
            self._network = await asyncio.to_thread(_load, await ensure_encoder(self._settings))
            self.status = "ready"
            return
        except HomecrewError as error:
            self.status = str(error)
        except Exception as error:  # Neither onnxruntime nor tokenizers raises anything narrower.
            log.debug("The classifier did not load.", exc_info=True)
            self.status = (
                f"Cannot load the classifier ({type(error).__name__}). "
                f"Delete {encoder_folder(self._settings)} and restart, or set HOMECREW_CLASSIFIER=off."
            )
        log.warning("%s", self.status)
