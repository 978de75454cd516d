"""A virtual environment made of links to other environments' packages, in which the copy is what is installed."""

import compileall
import re
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement

from services.manager.builds.environment.results import BrokenEnvironment


@cache
def installed(package: str) -> tuple[Path, ...]:
    """The modules of one of Homecrew's packages and of all that it needs. The first call may take a second."""
    found = distribution(package)
    tops = {file.parts[0] for file in found.files or ()} - {"..", "__pycache__"}
    paths = {Path(str(found.locate_file(top))).resolve() for top in tops}
    for folder in filter(Path.is_dir, paths):
        # The sandbox cannot write bytecode, and some installers leave none, which slows every run.
        compileall.compile_dir(folder, quiet=2)
    for needed in map(Requirement, found.requires or ()):
        if not needed.marker or needed.marker.evaluate({"extra": ""}):
            paths.update(installed(needed.name))
    return tuple(sorted(paths))


class Interpreter:
    def __init__(self, root: Path, like: Path | None = None) -> None:
        """`like` is a virtual environment whose Python it takes. Without one it takes Homecrew's."""
        self.root, self.python = root, root / "bin/python"
        name, settings = "python{}.{}{}".format(*sys.version_info[:2], "t" * ("t" in sys.abiflags)), ""
        self.real = Path(vars(sys)["_base_executable"]).resolve()
        if like:
            settings = (like / "pyvenv.cfg").read_text(errors="replace")
            home = re.search(r"(?m)^home *= *(.+)", settings)
            name = next(like.glob("lib/*/site-packages"), like).parent.name
            programs = [(like / "bin/python").resolve(), Path(home[1] if home else "/", name).resolve()]
            found = next((one for one in programs if one.is_file() and not one.is_relative_to(like)), None)
            if not found:
                raise BrokenEnvironment(f"The Python that {like} was made from is gone. Make it again.")
            self.real = found
        self.version = tuple(map(int, re.findall(r"\d+", name)))
        self.site = root / "lib" / name / "site-packages"
        self.site.mkdir(parents=True)
        self.python.parent.mkdir(exist_ok=True)
        shares = bool(re.search(r"(?mi)^include-system-site-packages *= *true", settings))
        (root / "pyvenv.cfg").write_text(
            f"home = {self.real.parent}\ninclude-system-site-packages = {shares}\n"
        )
        for alias in {"python", "python3", name}:
            (root / "bin" / alias).symlink_to(self.real)
        self.reads = [self.real, *(self.real.parent.parent / part for part in ("lib", "share/zoneinfo"))]

    def link(self, modules: Iterable[Path]) -> None:
        for path in modules:
            self.reads.append(path)
            if not (self.site / path.name).exists(follow_symlinks=False):
                (self.site / path.name).symlink_to(path)

    def layer(self, venv: Path, moves: Mapping[str, str], hidden: Iterable[str]) -> None:
        """Add what `venv` has and this lacks, but for the `hidden` modules. Paths move as `moves` says."""
        self.reads.append(venv)
        skipped = {"__pycache__", *hidden}
        for path in (*venv.glob("lib/*/site-packages/*"), *venv.glob("bin/*")):
            is_program = path.parent.name == "bin"
            target = (self.python.parent if is_program else self.site) / path.name
            if target.exists(follow_symlinks=False) or (
                not is_program and path.name.removesuffix(".py") in skipped
            ):
                continue
            is_editable = path.suffix == ".pth" or re.match(r"_+editable.*\.py$", path.name)
            is_small = path.is_file() and not path.is_symlink() and path.stat().st_size < 100_000
            content = path.read_bytes() if is_small and (is_program or is_editable) else b""
            if content and (is_editable or content.startswith(b"#!")):
                for old, new in {f"{venv}/bin/python": str(self.python), **moves}.items():
                    place = re.escape(old).encode() + rb"(?![\w-]|/\.?venv/)"
                    content = re.sub(place, new.replace("\\", "\\\\").encode(), content)
                target.write_bytes(re.sub(rb"\A#!.*python.*", lambda _: b"#!" + bytes(self.python), content))
                target.chmod(0o755)
            else:
                target.symlink_to(path)

    def script(self, name: str, function: str) -> None:
        module, _, attribute = function.partition(":")
        file = self.python.with_name(name)
        if not file.exists(follow_symlinks=False):
            # The guard is for multiprocessing, whose workers import this file.
            call = f"if __name__ == '__main__':\n    sys.exit({module}.{attribute}())"
            file.write_text(f"#!{self.python}\nimport sys, {module}\n{call}\n")
            file.chmod(0o755)
