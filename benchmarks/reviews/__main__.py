"""`homecrew review` on real Python fixes, reversed and as they were made: python -m benchmarks.reviews"""

import argparse
import os
import statistics
import sys
from pathlib import Path

from pydantic import BaseModel

from benchmarks.repairs.tasks import read_tasks
from benchmarks.reviews.changes import DIRECTIONS, Direction, make
from client.team import connected, run
from shared.errors import HomecrewError
from shared.reviews import Review


class Result(BaseModel):
    task: str
    direction: Direction
    review: Review


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("python -m benchmarks.reviews", description=__doc__)
    top.add_argument("tasks", type=Path, help="a file of JSON lines: repo, head, fix, files, failing")
    top.add_argument("clones", type=Path, help="a folder with a clone of each repository, named OWNER+NAME")
    top.add_argument(
        "results", type=Path, help="a folder for one model's results; a second run goes on from them"
    )
    top.add_argument("--seconds", type=float, default=300, help="the limit for one review")
    top.add_argument("--only", nargs="+", metavar="NAME", help="the tasks whose names hold one of these")
    top.add_argument("--most", type=int, help="stop after this many reviews")
    return top


def table(results: list[Result]) -> str:
    """A finding on a reversed fix is at a changed line. Whether it names the real bug is for a reader to say."""
    rows = [
        "| change | reviews | with a finding | proved | by an old test | incomplete | median seconds |",
        "|---" * 7 + "|",
    ]
    for direction in DIRECTIONS:
        if reviews := [result.review for result in results if result.direction == direction]:
            proofs = [[one.proof for one in review.findings if one.proof] for review in reviews]
            figures = (
                len(reviews),
                sum(bool(review.findings) for review in reviews),
                sum(map(bool, proofs)),
                sum(any(proof.code is None for proof in found) for found in proofs),
                sum(bool(review.incomplete) for review in reviews),
                round(statistics.median(review.usage.seconds for review in reviews)),
            )
            rows.append(f"| {direction} | {' | '.join(map(str, figures))} |")
    return "\n".join(rows)


async def main(given: argparse.Namespace) -> None:
    folder = given.results.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("HOMECREW_HOME", str(folder / "home"))
    (kept := folder / "reviews.jsonl").touch()
    results = list(map(Result.model_validate_json, kept.read_bytes().splitlines()))
    done = {(result.task, result.direction) for result in results}
    tasks = [
        task for task in read_tasks(given.tasks) if any(part in task.name for part in given.only or [""])
    ]
    if left := [(task, way) for task in tasks for way in DIRECTIONS if (task.name, way) not in done][
        : given.most
    ]:
        async with connected(assume_yes=True) as api:
            for task, direction in left:
                make(task, direction, given.clones.resolve(), repo := folder / "repositories" / task.name)
                order = {"repo": str(repo), "check": task.check, "maxSeconds": given.seconds}
                review = Review.model_validate(await api.post("/reviews", order))
                results.append(result := Result(task=task.name, direction=direction, review=review))
                with kept.open("a") as file:
                    file.write(result.model_dump_json(exclude_none=True) + "\n")
                print(f"{task.name} {direction}: {review.summary} {review.usage.seconds} s", flush=True)
    print(table(results))


if __name__ == "__main__":
    try:
        run(main(parser().parse_args()))
    except HomecrewError as error:
        sys.exit(str(error))
