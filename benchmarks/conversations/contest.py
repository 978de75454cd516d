"""Running contestants one after another, and keeping each result as it comes."""

import argparse
import json
import statistics
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.conversations.rig import MODEL

Figures = dict[str, float]


def parser_for(description: str | None, contestants: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=lambda path: Path(path).resolve(), help="for downloads and results")
    parser.add_argument("--model", default=MODEL, help="as HOMECREW_MODEL names it")
    parser.add_argument("--only", nargs="+", choices=contestants, default=contestants)
    parser.add_argument("--rounds", type=int, default=1, help="0 only prepares, and prints what is kept")
    return parser


async def contest(options: argparse.Namespace, case: str, run: Callable[[str], Awaitable[Figures]]) -> None:
    """Ends with a table of the medians of every run of `case` that the folder holds."""
    kept = options.folder / "results.jsonl"
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.touch()
    for name in list(options.only) * options.rounds:
        figures = {label: round(value, 2) for label, value in (await run(name)).items()}
        line = json.dumps(
            {"case": case, "contestant": name, "at": f"{datetime.now(UTC):%FT%TZ}", "figures": figures}
        )
        with kept.open("a") as file:
            print(line, file=file)
        print(line, flush=True)

    runs: dict[str, list[Figures]] = {}
    for result in map(json.loads, kept.read_text().splitlines()):
        if result["case"] == case:
            runs.setdefault(result["contestant"], []).append(result["figures"])
    if runs:
        labels = list(next(iter(runs.values()))[0])
        print(f"\n| {case} | runs | {' | '.join(labels)} |\n{'|---' * (len(labels) + 2)}|")
        for name, all_figures in runs.items():
            medians = (f"{statistics.median(one[label] for one in all_figures):g}" for label in labels)
            print(f"| {name} | {len(all_figures)} | {' | '.join(medians)} |")
