"""What is asked for, and the hidden tests that grade it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from shared.builds import Language
from shared.datafiles import read_text, read_toml, validated
from shared.errors import InvalidInput

Group = Literal["tuning", "report", "programs"]
Sources = dict[str, str]

ROWS = 40
AIDER_TASKS = 10
PROGRAMS = Path(__file__).with_name("programs")
SOLUTION = "solution.py"


class Function(BaseModel):
    """A row of HumanEval."""

    task_id: str
    prompt: str
    entry_point: str
    canonical_solution: str
    test: str


class Task(BaseModel):
    name: str
    group: Group
    lang: Language
    request: str
    tests: Sources
    # Its file names are all in the request. Its code only proves that the tests can be passed.
    reference: Sources
    function: Function | None = None


def functions(data: Path) -> list[Task]:
    path = data / "humaneval.jsonl"
    lines = read_text(path).splitlines()[:ROWS]
    if len(lines) < ROWS:
        raise InvalidInput(f"{path} has {len(lines)} rows. Give at least {ROWS}.")
    rows = map(Function.model_validate_json, lines)
    return [_task(row, "report" if index % 2 else "tuning") for index, row in enumerate(rows)]


def programs() -> list[Task]:
    return [
        validated(Task, read_toml(path) | {"name": path.stem, "group": "programs"}, path)
        for path in sorted(PROGRAMS.glob("*.toml"))
    ]


def _task(row: Function, group: Group) -> Task:
    # The prompt comes first because some tests call a helper that it defines.
    test = (
        f"{row.prompt}\n\nfrom solution import {row.entry_point}\n\n{row.test}\n\n"
        f"def test_hidden():\n    check({row.entry_point})\n"
    )
    return Task(
        name=row.task_id.lower().replace("/", "-"),
        group=group,
        lang="python",
        request=f"Write this Python function in {SOLUTION}:\n\n{row.prompt.lstrip()}",
        tests={"test_hidden.py": test},
        reference={SOLUTION: row.prompt + row.canonical_solution},
        function=row,
    )
