"""One peer at one task: its copy, its request, its run and the patch that it leaves."""

import re
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks.repairs.dependencies import provide
from benchmarks.repairs.grading import SUITE_SECONDS, opened
from benchmarks.repairs.peers import PEERS, TRANSCRIPT, VARIABLES, Assignment
from benchmarks.repairs.results import Attempt
from benchmarks.repairs.sandbox import Sandbox
from benchmarks.repairs.served import Served
from benchmarks.repairs.tasks import Task, git
from services.manager.builds.environment.results import Tested
from services.manager.builds.environment.wording import shorten
from shared.errors import Unavailable

# A line for each test that passes would fill a small model's context.
QUIET = {"pytest": "pytest -q --tb=short", "cargo test --workspace": "cargo test --workspace --quiet"}
LEFTOVERS = (".aider*", "node_modules", "__pycache__", ".pytest_cache", ".coverage", "Cargo.lock")
MOST_FAILURES = 3


async def attempt(
    peer: str, program: Path, task: Task, folder: Path, model: Served, seconds: float, results: Path
) -> Attempt:
    """`folder` holds the task as `Task.make` left it."""
    logs = results / "logs" / peer
    logs.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as top:
        sandbox = Sandbox(folder, Path(top, "home"), variables=dict(VARIABLES))
        sandbox.home.mkdir()
        async with opened(task, folder) as (environment, tree):
            toolchain, tested = environment.toolchain, await environment.test(tree, seconds=SUITE_SECONDS)
            kept = results / "packages" / f"{task.repo.replace('/', '+')}-{task.head[:7]}"
            provide(toolchain.language, tree, sandbox, kept)
            tests = list(filter(toolchain.is_judge, tree.names))
        command = " && ".join(task.check) or QUIET.get(toolchain.test, toolchain.test)
        (folder / ".git/info").mkdir(exist_ok=True)
        (folder / ".git/info/exclude").write_text("\n".join(LEFTOVERS))
        # Git runs what a repository's settings name, so it reads a copy that the peer cannot reach.
        history = shutil.copytree(folder / ".git", Path(top, "history"))
        # This also fills the build caches. A shell ends with 126 or 127 if it cannot start a program.
        if await sandbox.run(["sh", "-c", command], 60, log := logs / f"{task.name}.tests") in (0, 126, 127):
            raise Unavailable(f"The tests of {task.name} do not run as they should for a peer. See {log}.")
        sandbox.reads += _installation(program)
        arguments = PEERS[peer](Assignment(sandbox.home, model, _request(command, tested), command, tests))
        started, log = time.monotonic(), logs / f"{task.name}.log"
        code = await sandbox.run_with_model([program, *arguments], seconds, log, model.port)
        taken = round(time.monotonic() - started, 1)
        if (transcript := sandbox.home / TRANSCRIPT).is_file(follow_symlinks=False):
            said = transcript.read_text(errors="replace").replace(model.key, "KEY")
            (logs / f"{task.name}.transcript").write_text(said)
        elif code:
            raise Unavailable(f"{peer} did not start. Check --program, and see {log}.")
        outside = (f"--git-dir={history}", f"--work-tree={folder}")
        git(folder, *outside, "add", "--all")
        patch = git(folder, *outside, "diff", "--cached", "--binary", "--no-ext-diff")
    status = "timed out" if code is None else "crashed" if code else "finished"
    return Attempt(status=status, seconds=taken, patch=patch)


def _request(command: str, tested: Tested) -> str:
    """The failures as Homecrew reads them, so that every contender starts from the same facts."""
    failed = [case for case in tested.cases if case.status == "failed"]
    shown = [f"{case.id}\n{shorten(case.message, 1500)}" for case in failed[:MOST_FAILURES]]
    if others := len(failed) - len(shown):
        shown.append(f"{others} more fail.")
    opening = (
        "Some tests of this repository fail because of a bug in its source code. "
        f"Fix the bug, and do not change the tests. `{command}` runs them. These fail:"
    )
    return "\n\n".join([opening, *shown])


def _installation(program: Path) -> list[Path]:
    """The program's virtual environment, and the Python that it was made from."""
    venv = program.parent.parent
    if not (venv / "pyvenv.cfg").is_file():
        raise Unavailable(f"{program} is not in a virtual environment. Install the peer in one of its own.")
    homes = re.findall(r"(?m)^home *= *(.+)", (venv / "pyvenv.cfg").read_text())
    return [venv, *(Path(home).parent for home in homes), (venv / "bin/python").resolve().parent.parent]
