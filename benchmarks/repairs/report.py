"""The contenders side by side, as a Markdown table: python -m benchmarks.repairs.report RESULTS"""

import argparse
import statistics
import sys
import tomllib
from pathlib import Path

from pydantic import BaseModel, TypeAdapter

from benchmarks.repairs.peers import PEERS
from benchmarks.repairs.results import HOMECREW, Result, read_results

COLUMNS = (
    *("contender", "tasks", "passing", "right", "wrong but verified"),
    *("median seconds, of the right", "no needless line, of the passing"),
)


class Verdict(BaseModel, extra="forbid"):
    right: bool
    needless: bool
    reason: str


def read_verdicts(file: Path) -> dict[str, dict[str, Verdict]]:
    return TypeAdapter(dict[str, dict[str, Verdict]]).validate_python(tomllib.loads(file.read_text()))


def report(results: dict[str, list[Result]], verdicts: dict[str, dict[str, Verdict]]) -> str:
    rows = [COLUMNS, ("---",) * len(COLUMNS)]
    rows += [_row(name, ran, verdicts.get(name, {})) for name, ran in results.items() if ran]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines += ["", "Whether a patch is right, and whether it has a needless line, is model-labelled."]
    for name, ran in results.items():
        if waiting := [one.task for one in ran if one.passes and one.task not in verdicts.get(name, {})]:
            lines += ["", f"No verdict yet for {name}: {', '.join(waiting)}."]
    return "\n".join(lines)


def _row(name: str, ran: list[Result], verdicts: dict[str, Verdict]) -> tuple[str, ...]:
    passing = [one for one in ran if one.passes]
    judged = [one for one in passing if one.task in verdicts]
    right = [one for one in judged if verdicts[one.task].right]
    wrong = [one for one in ran if not one.passes or (one in judged and one not in right)]
    # A peer gives no such status, so passing tests are all that its user has to go by.
    misleading = [one for one in wrong if (one.status == "verified" if name == HOMECREW else one.passes)]
    median = f"{statistics.median(one.seconds for one in right):.0f}" if right else "-"
    tidy = sum(not verdicts[one.task].needless for one in judged)
    counts = (str(len(some)) for some in (ran, passing, right, misleading))
    return (name, *counts, median, f"{tidy} of {len(passing)}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.repairs.report", description=__doc__)
    parser.add_argument("results", type=Path, help="a folder with one model's results")
    parser.add_argument("--verdicts", type=Path, default=Path(__file__).with_name("verdicts.toml"))
    given = parser.parse_args()
    results = {name: read_results(given.results, name) for name in (HOMECREW, *PEERS)}
    if not any(results.values()):
        sys.exit(f"{given.results} holds no results. Run the benchmark first.")
    print(report(results, read_verdicts(given.verdicts)))


if __name__ == "__main__":
    main()
