"""What a project's tests need, put where a peer finds it. None of this is timed."""

import shutil
import subprocess
from pathlib import Path

from benchmarks.repairs.sandbox import PYTHON, Sandbox
from services.manager.builds.environment.drivers.requirements import pyproject, requirements
from services.manager.builds.repository.tree import Tree
from shared.errors import Unavailable


def provide(language: str, tree: Tree, sandbox: Sandbox, kept: Path) -> None:
    """`kept` is a folder for this project's packages, which later runs use again."""
    if language == "python":
        _python(tree, sandbox, kept)
    elif language == "javascript":
        _node(tree, sandbox, kept)
    elif language == "go":
        sandbox.add_programs(Path(_run("go", "env", "GOROOT"), "bin"))
        sandbox.variables |= {"GOTOOLCHAIN": "local", "GOPROXY": "off"}
    elif language == "rust":
        sandbox.add_programs(Path(_run("rustc", "--print", "sysroot"), "bin"))
        sandbox.variables |= {"CARGO_TARGET_DIR": str(sandbox.home / "target"), "CARGO_NET_OFFLINE": "true"}
    else:
        raise Unavailable(f"The peers cannot be set up for {language} yet. Leave the task out with --only.")


def _python(tree: Tree, sandbox: Sandbox, kept: Path) -> None:
    if not (kept / "done").exists():
        _run(PYTHON, "-m", "venv", "--clear", kept)
        pip = (kept / "bin/python", "-m", "pip", "install", "--quiet", "--only-binary", ":all:")
        needed, for_tests = requirements(tree)
        try:
            _run(*pip, "pytest", *needed, *for_tests)
        except Unavailable:  # As in Homecrew, a tool for development that has no wheel is left out.
            _run(*pip, "pytest", *needed)
            for one in for_tests:
                subprocess.run([*pip, one], capture_output=True, check=False)
        (kept / "done").touch()
    sandbox.add_programs(kept / "bin")
    # In place of an editable install, which would run the project's build outside the sandbox.
    metadata = sandbox.home / "installed"
    if name := pyproject(tree).get("project", {}).get("name"):
        (folder := metadata / f"{name.replace('-', '_')}-0.dist-info").mkdir(parents=True)
        version = pyproject(tree)["project"].get("version", "0")
        (folder / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    site = next(kept.glob("lib/*/site-packages"))
    # A file of paths, since PYTHONPATH would put the project in place of the peer's own libraries.
    first = [str(path) for path in (sandbox.project, sandbox.project / "src", metadata)]
    (site / "project.pth").write_text(f"import sys; sys.path[:0] = {first!r}\n")


def _node(tree: Tree, sandbox: Sandbox, kept: Path) -> None:
    if not (kept / "done").exists():
        (kept / "node_modules").mkdir(parents=True, exist_ok=True)
        for name in filter(tree.__contains__, ("package.json", "package-lock.json")):
            (kept / name).write_bytes(tree.read(name) or b"")
        _run("npm", "install", "--prefix", kept, "--ignore-scripts", "--no-audit", "--no-fund")
        (kept / "done").touch()
    # A copy, since tools write caches there.
    shutil.copytree(kept / "node_modules", sandbox.project / "node_modules", symlinks=True)
    sandbox.add_programs(Path(_run("node", "-p", "process.execPath")).parent)


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Unavailable(f"{command[0]} failed: {done.stderr[-500:]}")
    return done.stdout.strip()
