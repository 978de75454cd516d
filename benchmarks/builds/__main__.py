"""Homecrew's builds beside a single call and aider: python -m benchmarks.builds run|report|check"""

import argparse
import shutil
import sys
from pathlib import Path
from typing import get_args

from benchmarks.builds.contest import compete, pending
from benchmarks.builds.grading import grade
from benchmarks.builds.report import report
from benchmarks.builds.results import Contestant, read_results
from benchmarks.builds.tasks import Group, Task, functions, programs
from client.team import run
from services.manager.builds.environment.toolchain import TOOLCHAINS
from shared.errors import Failed, HomecrewError, InvalidInput

NOTHING_LEFT = 3


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser("python -m benchmarks.builds", description=__doc__)
    commands = top.add_subparsers(dest="command", required=True)
    running = commands.add_parser("run", help=f"make the missing runs; exit code {NOTHING_LEFT} if none is")
    checking = commands.add_parser("check", help="prove the hidden tests on the reference solutions")
    reporting = commands.add_parser("report", help="print the tables")
    for command in (running, checking):
        command.add_argument("data", type=Path, help="the folder that holds humaneval.jsonl")
        command.add_argument("--groups", nargs="+", choices=get_args(Group), default=["report", "programs"])
        command.add_argument("--tasks", nargs="+", metavar="NAME", help="only these tasks of the groups")
    for command in (running, reporting):
        command.add_argument("results", type=Path, help="a folder for one model's results")
    running.add_argument("--model", required=True, help="its name in Ollama")
    running.add_argument("--context", type=int, default=8192)
    running.add_argument(
        "--contestants", nargs="+", choices=get_args(Contestant), default=get_args(Contestant)
    )
    running.add_argument("--aider", default="aider", help="aider's program file")
    running.add_argument("--max-runs", type=int, metavar="N", help="stop after this many runs")
    running.add_argument("--build-seconds", type=float, metavar="N", help="Homecrew's limit for one build")
    return top


async def check(tasks: list[Task]) -> None:
    for task in tasks:
        tested = await grade(task.reference, task.tests, TOOLCHAINS[task.lang])
        if not tested.ok:
            raise Failed(f"The reference for {task.name} fails its tests: {tested.output}")
        print(task.name, f"passes {tested.passed} of {tested.found}", flush=True)


def main(given: argparse.Namespace) -> int:
    if given.command == "report":
        if not (results := read_results(given.results)):
            raise InvalidInput(f"{given.results} holds no results. Run the benchmark first.")
        print(report(results))
        return 0
    tasks = [task for task in functions(given.data) + programs() if task.group in given.groups]
    names = set(given.tasks or (task.name for task in tasks))
    if unknown := names - {task.name for task in tasks}:
        raise InvalidInput(f"{min(unknown)} is not in these groups. Check its name, and --groups.")
    if given.command == "check":
        run(check([task for task in tasks if task.name in names]))
        return 0
    runs = pending(given.results, given.contestants, tasks, given.model, given.context)
    runs = [(who, task) for who, task in runs if task.name in names][: given.max_runs]
    if not runs:
        print("Nothing is left to run.")
        return NOTHING_LEFT
    aider = shutil.which(given.aider)
    if not aider and any(who == "aider" for who, _ in runs):
        raise InvalidInput("aider is missing. Name its program file with --aider, or set --contestants.")
    run(
        compete(
            runs, given.results, given.model, given.context, Path(aider or "").absolute(), given.build_seconds
        )
    )
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(parser().parse_args()))
    except HomecrewError as error:
        sys.exit(str(error))
