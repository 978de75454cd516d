"""The second layer: a small network that reads the prose a few sentences at a time."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from services.manager.moderation.encoder import encoder_folder, ensure_encoder, is_downloaded
from services.manager.moderation.quoting import Shown
from shared.errors import HomecrewError
from shared.moderation.policy import Policy
from shared.moderation.prose import packed
from shared.moderation.verdict import Verdict, excused
from shared.moderation.words import WordList
from shared.settings import Settings

# Long enough for "they" to stay with the sentence that it points to, too short to dilute an insult.
PASSAGE_CHARACTERS = 200

log = logging.getLogger(__name__)


def passages(prose: Sequence[str]) -> list[str]:
    return list(
        dict.fromkeys(piece for paragraph in prose for piece in packed([paragraph], PASSAGE_CHARACTERS))
    )


def _load(folder: Path) -> Callable[[str, bool], float]:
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
        self._network: Callable[[str, bool], float] | None = None
        self._loading = asyncio.create_task(self._start())

    async def close(self) -> None:
        self._loading.cancel()
        await asyncio.wait([self._loading])

    async def check(self, prose: Sequence[str], shown: Shown) -> tuple[Verdict, list[str]]:
        """The verdict, and the passages that it is unsure of."""
        if not self._loading.done() and is_downloaded(self._settings):
            await asyncio.wait([self._loading])
        if self._network is None:
            cause = "It is still downloading." if self.status == "loading" else self.status
            return Verdict(skipped={"classifier": cause}), []
        worst, suspects = Verdict(), []
        # A thread call a passage, so that a long message neither holds up others nor outlives its caller.
        for passage in await asyncio.to_thread(passages, prose):
            verdict = await asyncio.to_thread(self._verdict, self._network, passage)
            if verdict.flagged:
                own = await asyncio.to_thread(shown.own_words, passage)
                if (
                    own is not None
                    and not (await asyncio.to_thread(self._verdict, self._network, own)).flagged
                ):
                    verdict = excused(verdict)
            if verdict.review:
                suspects.append(passage)
            worst = max(worst, verdict, key=Verdict.severity)
            if worst.strike:
                break
        return worst, suspects

    def _verdict(self, network: Callable[[str, bool], float], passage: str) -> Verdict:
        text = self._words.undisguised(passage)
        if not any(map(str.isalpha, text)):
            return Verdict()
        score, thresholds = network(text, self._words.hints(text)), self._policy.thresholds
        if score < thresholds.classifier_review:
            return Verdict()
        return self._policy.verdict("classifier", "abuse", score, sure=score >= thresholds.classifier_flag)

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
