"""How much of a running team's discussions repeats earlier turns: python -m benchmarks.conversations.repetition"""

import argparse

import httpx

from services.manager.conversations.discussion import word_runs
from shared.messages import Message
from shared.speaking.script import spoken

TOPICS = (
    "Design a command-line tool that finds duplicate files and helps to delete them safely.",
    "A small app that splits a restaurant bill among friends.",
)


def repeated(texts: list[str]) -> list[tuple[int, int]]:
    """For each turn, how many of its three-word runs an earlier turn has, and how many it has in all."""
    runs = [word_runs(text) for text in texts]
    return [(len(own & set().union(*runs[:place])), len(own)) for place, own in enumerate(runs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", default=TOPICS)
    parser.add_argument("--manager", default="http://127.0.0.1:3000")
    parser.add_argument("--turns", type=int, default=10)
    parser.add_argument("--max-tokens", type=int, default=80)
    options = parser.parse_args()
    for topic in options.topics:
        request = {"topic": topic, "turns": options.turns, "maxTokens": options.max_tokens}
        answer = httpx.post(f"{options.manager}/discussions", json=request, timeout=None, trust_env=False)
        said = [Message.model_validate(one) for one in answer.raise_for_status().json()["messages"]]
        counts = repeated([spoken(message) for message in said])
        for message, (old, total) in zip(said, counts, strict=True):
            print(f"{old:3} of {total:3}  {message.sender}: {message.content}")
        old, total = map(sum, zip(*counts, strict=True))
        print(f"{old} of {total} runs, {old / total:.0%}, are repeated: {topic}\n", flush=True)


if __name__ == "__main__":
    main()
