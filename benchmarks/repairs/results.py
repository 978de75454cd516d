"""What each contender did with each task, in a file of its own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.repairs.grading import Grade

HOMECREW = "homecrew"


@dataclass
class Attempt:
    status: str
    seconds: float
    patch: bytes
    # Homecrew's own account.
    build: dict[str, Any] | None = None


class Result(Grade):
    task: str
    status: str
    seconds: float
    patch: str = ""
    build: dict[str, Any] | None = None


def read_results(folder: Path, contender: str) -> list[Result]:
    file = _file(folder, contender)
    return list(map(Result.model_validate_json, file.read_bytes().splitlines())) if file.exists() else []


def keep(folder: Path, contender: str, result: Result) -> None:
    with _file(folder, contender).open("a", encoding="utf-8") as file:
        file.write(result.model_dump_json() + "\n")


def _file(folder: Path, contender: str) -> Path:
    return folder / f"{'results' if contender == HOMECREW else contender}.jsonl"
