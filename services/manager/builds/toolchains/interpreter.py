"""A throw-away Python environment that holds the standard library and the named packages, and no more.

So a project that passes here needs none of Homecrew's own packages, and cannot be shadowed by them.
"""

import compileall
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement

from services.manager.builds.sandbox.scratch import Scratch
from shared.errors import Unavailable

# Scripts that run in the sandbox.
INSIDE = Path(__file__).resolve().with_name("inside")
PYTHON_ENV = {
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONUTF8": "1",
}


@cache
def installed(package: str) -> tuple[Path, ...]:
    """The modules of a package and of all that it needs. The first call may take a second or two."""
    try:
        found = distribution(package)
    except PackageNotFoundError as error:
        raise Unavailable(f"{package} is missing. Install Homecrew again: pip install .") from error
    tops = {file.parts[0] for file in found.files or ()} - {"..", "__pycache__"}
    paths = {Path(str(found.locate_file(top))).resolve() for top in tops}
    for folder in filter(Path.is_dir, paths):
        # The sandbox cannot write bytecode, and some installers leave none, which slows every run.
        compileall.compile_dir(folder, quiet=2)
    for needed in map(Requirement, found.requires or ()):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            paths.update(installed(needed.name))
    return tuple(sorted(paths))


def make_environment(scratch: Scratch, modules: Sequence[Path] = ()) -> tuple[Path, list[Path]]:
    """Its interpreter, and what that must read."""
    real = Path(sys.executable).resolve()
    if real.is_relative_to(Path(sys.prefix).resolve()) and sys.prefix != sys.base_prefix:
        real = Path(vars(sys)["_base_executable"]).resolve()  # a virtual environment made of copies
    root = scratch.root / "python"
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(root)}))
    site.mkdir(parents=True)
    (root / "bin").mkdir()
    (root / "pyvenv.cfg").write_text(f"home = {real.parent}\ninclude-system-site-packages = false\n")
    for name in ("python", "python3"):
        (root / "bin" / name).symlink_to(real)
    for path in modules:
        (site / path.name).symlink_to(path)
    # The interpreter may know its libraries by a path that goes through a link.
    libraries = {Path(sys.base_prefix, "lib"), Path(sysconfig.get_path("stdlib"))}
    return root / "bin" / "python", [real, INSIDE, *modules, *libraries, *map(Path.resolve, libraries)]
