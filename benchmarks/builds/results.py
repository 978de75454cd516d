"""The results so far: one JSON line for each contestant and task."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from benchmarks.builds.tasks import Group, Sources
from shared.datafiles import read_text

Contestant = Literal["homecrew", "single", "aider"]
RESULTS = "results.jsonl"


class Attempt(BaseModel):
    sources: Sources
    # What the contestant says of its own work.
    status: str
    note: str = ""


class Result(Attempt):
    contestant: Contestant
    task: str
    group: Group
    model: str
    context: int
    seconds: float
    solved: bool
    # What the hidden tests printed.
    output: str


def read_results(folder: Path) -> list[Result]:
    path = folder / RESULTS
    lines = read_text(path).split("\n") if path.exists() else []
    return [Result.model_validate_json(line) for line in lines if line]


def append(folder: Path, result: Result) -> None:
    with (folder / RESULTS).open("a", encoding="utf-8") as file:
        file.write(result.model_dump_json() + "\n")
