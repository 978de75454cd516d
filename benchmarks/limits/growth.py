"""How the time of each reader of text grows with the text: python -m benchmarks.limits.growth"""

import resource
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from benchmarks.limits.texts import texts
from services.manager.builds import edits
from services.manager.builds.evidence.examples import calls_in
from services.manager.builds.evidence.runs import runs_in
from services.manager.builds.evidence.verdict import verdict
from services.manager.builds.repository.history import History
from services.manager.builds.repository.outline import outline
from services.manager.builds.repository.tree import Tree
from services.manager.builds.tools.calls import calls_in as tool_calls_in
from services.manager.moderation.classifier import passages
from services.manager.moderation.quoting import Shown
from shared.builds import MAX_REQUEST
from shared.messages import MAX_CONTENT
from shared.models.chat import Completion
from shared.models.thinking import Answer
from shared.moderation.policy import Policy
from shared.moderation.prose import paragraphs
from shared.moderation.secrets import mask
from shared.moderation.words import WordList

MEMORY = 2**30
SECONDS = 5
# Below this, a ratio of two times is mostly noise.
NOISE_MS = 2
LARGE_FILE = 200_000
_serial = count()
Reader = Callable[[str], object]


def streamed(text: str) -> str:
    answer = Answer(None, hold=True)
    for start in range(0, len(text), 4):
        answer.add(text[start : start + 4])
    return answer.text


def fresh() -> str:
    """A line that no cache has seen."""
    return f"# {next(_serial)}"


def edited(file: str, reply: str) -> None:
    # With no commit, the history is never opened.
    tree = Tree(History(Path()), "", {}, {"a.py": file.encode()})
    with suppress(edits.Refused):
        edits.apply(tree, Completion(text=reply, model="m"), expected="a.py")


def readers() -> dict[str, tuple[Reader, int]]:
    """Each with the most that it is ever given."""
    return {
        "word list": (WordList(Policy()).check, MAX_CONTENT),
        "secret masking": (mask, MAX_CONTENT),
        "finding prose": (lambda text: passages(paragraphs(text)), MAX_CONTENT),
        "finding quotations": (lambda text: Shown([text]).own_words(text), MAX_CONTENT),
        "thinking, streamed": (streamed, MAX_CONTENT),
        "edits in a reply": (lambda text: edited("x = 1\n", text), MAX_CONTENT),
        "a whole file": (lambda text: edited(text, f"```\n{text}\n{fresh()}\n```"), LARGE_FILE),
        "one function": (
            lambda text: edited(f"{text}\n{fresh()}", "```\ndef step_1(x): pass\n```"),
            LARGE_FILE,
        ),
        "a search that fails": (
            lambda text: edited(text, "<<<<<<< SEARCH\nq\n=======\n>>>>>>> REPLACE"),
            LARGE_FILE,
        ),
        "an outline": (lambda text: outline("a.py", f"{text}\n{fresh()}"), LARGE_FILE),
        "tool calls in a reply": (
            lambda text: tool_calls_in(Completion(text=text, model="m"), ["run"]),
            MAX_CONTENT,
        ),
        "a review's verdict": (verdict, MAX_CONTENT),
        "examples in a request": (lambda text: (calls_in(text), runs_in(text)), MAX_REQUEST),
    }


def milliseconds(reader: Reader, text: str) -> float:
    """The best of three, or infinity past the cap."""
    times = []
    with suppress(KeyboardInterrupt):
        signal.alarm(SECONDS)
        for _ in range(3):
            started = time.process_time()
            reader(text)
            times.append(1000 * (time.process_time() - started))
    signal.alarm(0)
    return min(times, default=float("inf"))


def main() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    print("| reader | characters | prose, ms | slowest text, ms | most growth |\n|---|---|---|---|---|")
    for name, (reader, size) in readers().items():
        usual = {kind: milliseconds(reader, text) for kind, text in texts(size // 10).items()}
        large = {kind: milliseconds(reader, text) for kind, text in texts(size).items()}
        growth = {kind: large[kind] / usual[kind] for kind in large if large[kind] > NOISE_MS}
        slowest = max(large, key=large.__getitem__)
        steepest = max(growth, key=growth.__getitem__, default=None)
        most = f"{growth[steepest]:.0f} times ({steepest})" if steepest else ""
        print(f"| {name} | {size:,} | {large['prose']:.1f} | {large[slowest]:.1f} ({slowest}) | {most} |")
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MiB")


if __name__ == "__main__":
    main()
