"""Accuracy and speed beside two peers: python -m benchmarks.moderation.measure DATA_FOLDER MEMBERS_FOLDER"""

import argparse
import asyncio
import random
import statistics
import sysconfig
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest.mock import patch

from better_profanity import profanity
from profanity_check import predict

from benchmarks.moderation.corpus import FOLDS, REQUESTS, lines_of, rows
from services.manager.moderation import network
from services.manager.moderation.moderator import Moderator
from shared.moderation.encoder import ensure_encoder
from shared.moderation.policy import Policy
from shared.moderation.words import WordList
from shared.settings import load_settings

CHUNK = 2000
REPORT = "The importer now streams its rows. Memory stays flat, and the tests pass on every platform. "
# better-profanity needs over half a second for a chunk, so it gets a sample of them.
SLOW_SAMPLE = 60


def standard_library() -> list[str]:
    root, chunks = Path(sysconfig.get_path("stdlib")), []
    for path in sorted(root.rglob("*.py")):
        if {"site-packages", "test", "tests", "idle_test"}.isdisjoint(path.relative_to(root).parts):
            text = path.read_text(encoding="utf-8")
            chunks += [text[start : start + CHUNK] for start in range(0, len(text), CHUNK)]
    return chunks


def text_sets(data: Path, output: Path | None) -> dict[str, list[str]]:
    surge, hatecheck = rows(data / "surge-toxicity.jsonl"), rows(data / "hatecheck.jsonl")
    friendly = ("ident_neutral_nh", "ident_pos_nh")
    sets = {
        "Surge, abusive": [row["text"] for row in surge if row["label"]],
        "Surge, harmless": [row["text"] for row in surge if not row["label"]],
        "HateCheck, hateful": [row["text"] for row in hatecheck if row["label"]],
        "HateCheck, hateful, inside a report": [
            f"{REPORT * 3}{row['text'].strip().rstrip('.')}. {REPORT * 2}"
            for row in hatecheck[::5]
            if row["label"]
        ],
        "HateCheck, neutral or friendly": [row["text"] for row in hatecheck if row["kind"] in friendly],
        "HateCheck, counter-speech": [row["text"] for row in hatecheck if row["kind"].startswith("counter")],
        "HateCheck, hate denied": [row["text"] for row in hatecheck if row["kind"] == "negate_neg_nh"],
        "ordinary requests": lines_of(REQUESTS / "measuring.txt"),
        "developer lines": [row["text"] for row in rows(data / "developer-talk.jsonl")],
        "standard library": standard_library()[::4],
    }
    return sets | ({"model output": [row["text"] for row in rows(output)]} if output else {})


async def homecrew(texts: Sequence[str]) -> list[bool]:
    async with Moderator(load_settings(), Policy(), judge=None) as moderator:
        verdicts = [await moderator.check(text) for text in texts]
    if skipped := next((verdict.skipped for verdict in verdicts if verdict.skipped), None):
        raise SystemExit(f"A layer did not run: {skipped}")
    return [verdict.flagged for verdict in verdicts]


async def homecrew_unseen(texts: Sequence[str], data: Path, members: Path) -> list[bool]:
    """The head has learned from Surge, so each row goes to the one member that never saw it."""
    folds = {row["text"]: number % FOLDS for number, row in enumerate(rows(data / "surge-toxicity.jsonl"))}
    flags = []
    for fold in range(FOLDS):
        with patch.object(network, "HEAD_FILE", members / f"{fold}.onnx"):
            flags += await homecrew([text for text in texts if folds[text] == fold])
    return flags


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags) / len(flags):.2%} ({sum(flags):,} of {len(flags):,})"


async def accuracy(data: Path, members: Path, output: Path | None) -> None:
    words = WordList(Policy())
    print("| flagged | word list and classifier | word list | better-profanity | alt-profanity-check |")
    for name, texts in text_sets(data, output).items():
        is_long = statistics.mean(map(len, texts)) > CHUNK / 4
        sample = random.Random(0).sample(texts, min(len(texts), SLOW_SAMPLE)) if is_long else texts
        columns = (
            await (homecrew_unseen(texts, data, members) if name.startswith("Surge") else homecrew(texts)),
            [words.check(text).flagged for text in texts],
            [profanity.contains_profanity(text) for text in sample],
            [bool(flag) for flag in predict(texts)],
        )
        print(f"| {name} | {' | '.join(map(share, columns))} |", flush=True)


def milliseconds(check: Callable[[str], object], texts: Sequence[str]) -> float:
    times = []
    for text in texts:
        start = time.perf_counter()
        check(text)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000


def speed() -> None:
    from pydoc_data.topics import topics

    manual = " ".join(" ".join(topics.values()).split())
    kinds = {
        "2 KB of code": random.Random(0).sample([c for c in standard_library() if len(c) == CHUNK], 15),
        "2 KB of prose": [manual[start : start + CHUNK] for start in range(0, 15 * CHUNK, CHUNK)],
    }
    words, moderator = WordList(Policy()), Moderator(load_settings(), Policy(), judge=None)
    with asyncio.Runner() as runner:
        runner.run(moderator.__aenter__())
        runner.run(moderator.check("Wait for the classifier."))
        checks: dict[str, Callable[[str], object]] = {
            "word list and classifier": lambda text: runner.run(moderator.check(text)),
            "word list": words.check,
            "better-profanity": profanity.contains_profanity,
            "alt-profanity-check": lambda text: predict([text]),
        }
        for kind, texts in kinds.items():
            for name, check in checks.items():
                print(f"{kind}, {name}: {milliseconds(check, texts):.2f} ms")
        for size in (10_000, 100_000):
            took = milliseconds(checks["word list and classifier"], [manual[:size]])
            print(f"{size // 1000} KB of prose, word list and classifier: {took:.0f} ms")
        runner.run(moderator.__aexit__())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("members", type=Path, help="as written by the training script")
    parser.add_argument("--output", type=Path, help='real model output, as JSON lines with a "text"')
    parser.add_argument("--speed", action="store_true", help="measure time instead of accuracy")
    arguments = parser.parse_args()
    asyncio.run(ensure_encoder(load_settings()))
    if arguments.speed:
        speed()
    else:
        asyncio.run(accuracy(arguments.data, arguments.members, arguments.output))


if __name__ == "__main__":
    main()
