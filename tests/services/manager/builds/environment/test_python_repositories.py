import asyncio
import sys
import zipfile

import pytest

from services.manager.builds.environment.drivers.requirements import requirements
from services.manager.builds.environment.results import BrokenEnvironment
from shared.errors import InvalidInput
from tests.trees import put, tree_of

RIGHT, WRONG = "def add(a, b): return a + b\n", "def add(a, b): return a - b\n"
PROJECT = '[project]\nname = "calc"\nversion = "1.5"\n'
FINDER = """import sys, importlib.util
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, "{}/__init__.py") if name == "calc" else None
sys.meta_path.append(Finder)
"""


async def venv_in(folder, python=sys.executable):
    made = await asyncio.create_subprocess_exec(python, "-m", "venv", "--without-pip", folder / ".venv")
    assert await made.wait() == 0
    return next(folder.glob(".venv/lib/*/site-packages"))


def outcomes(result):
    return {case.id: case.status for case in result.cases}


@pytest.mark.parametrize(
    ("place", "install"),
    [
        ("src/calc", "pth"),
        ("lib/calc", "pth"),
        ("code", "finder"),
        ("src/calc", "copy"),
        ("lib/calc", "copy"),
    ],
)
async def test_the_code_under_test_is_the_copy(project, tmp_path, place, install):
    owner, source = tmp_path / "owner", f"{place}/__init__.py"
    site = await venv_in(owner)
    ways = {
        "pth": {"_calc.pth": f"{(owner / place).parent}\n"},
        "finder": {"e.pth": "import __editable___calc", "__editable___calc.py": FINDER.format(owner / place)},
        "copy": {"calc/__init__.py": WRONG},
    }
    put(site, {"theirs.py": "", "calc-2.dist-info/METADATA": "Name: calc\nVersion: 2\n", **ways[install]})
    tests = """import calc, theirs, importlib.metadata
def test_add(): assert calc.add(1, 2) == 3
def test_version(): assert importlib.metadata.version("calc") == "2"
"""
    environment, tree = await project(
        "python", {"pyproject.toml": PROJECT, source: WRONG, "tests/test_a.py": tests}
    )
    result = await environment.test(tree.with_texts({source: RIGHT}))
    assert (result.ok, result.passed) == (True, 2), result.output


async def test_the_owners_python_is_used_and_their_checkout_is_out_of_sight(project, tmp_path, each_sandbox):
    site = await venv_in(tmp_path / "owner", "/usr/bin/python3")
    put(tmp_path / "owner", {".env": "hunter2"})
    tests = f"""import sys, pytest, calc
def test_it():
    assert "python%d.%d" % sys.version_info[:2] == {site.parent.name!r}
    pytest.raises(OSError, open, {str(tmp_path / "owner/.env")!r})
    pytest.raises(OSError, open, {str(site / "new.py")!r}, "w")
    assert calc.add(1, 2) == 3
"""
    environment, tree = await project("python", {"calc.py": RIGHT, "test_a.py": tests}, kind=each_sandbox)
    assert (await environment.test(tree)).ok
    traces = await environment.trace(tree, ["test_a.py::test_it"], [], 10)
    assert ("calc.py", 1) in traces["test_a.py::test_it"].lines


async def test_the_repositorys_settings_and_metadata_apply(project):
    files = {
        "pyproject.toml": PROJECT + '[project.scripts]\nsum = "calc:main"\n'
        '[tool.pytest.ini_options]\ntestpaths = ["checks"]\npython_files = ["check_*.py"]\naddopts = "-x"',
        "src/calc.py": "import importlib.metadata\ndef main(): print(importlib.metadata.version('calc'))",
        "checks/conftest.py": "import calc, pytest\n@pytest.fixture\ndef command(): return 'sum'",
        "checks/check_a.py": "import subprocess\ndef test_a(): import absent_thing\n"
        "def test_b(command): assert subprocess.check_output([command]) == b'1.5\\n'",
    }
    environment, tree = await project("python", files)
    result = await environment.test(tree)
    assert [(case.status, case.needs) for case in result.cases] == [
        ("failed", "the package absent_thing"),
        ("passed", None),
    ]
    broken = await environment.test(tree.with_texts({"src/calc.py": "import invented"}))
    assert (broken.failed, broken.cases[0].needs) == (1, "the package invented")
    assert "FAILED checks/conftest.py\n" in broken.output
    assert "src/calc.py:1" in broken.output


@pytest.mark.parametrize(
    "files", [{"pytest.ini": "[pytest]\naddopts = --from-a-plugin"}, {"conftest.py": "import numpy"}]
)
async def test_a_runner_that_cannot_start_is_not_the_codes_fault(project, files):
    environment, tree = await project("python", {"test_a.py": "def test_a(): pass", **files})
    with pytest.raises(BrokenEnvironment, match=r"(?s)(from-a-plugin|numpy).*\.venv"):
        await environment.test(tree.with_texts({"calc.py": RIGHT}))


async def test_a_check_that_is_a_known_runner_reports_each_test(project):
    tests = "import unittest, calc\nclass T(unittest.TestCase):\n def test(self): self.assertEqual(calc.add(1, 2), 3)"
    files = {"calc.py": WRONG, **{f"{folder}/test_{folder}.py": tests for folder in "abcd"}}
    own = "python -c 'import calc; assert calc.add(1, 2) == 3'"
    checks = [
        ".venv/bin/pytest -x a/",
        "source .venv/bin/activate && python -m unittest discover -s b -v",
        "python3 -m unittest c.test_c.T",
        own,
    ]
    environment, tree = await project("other", files, checks=checks)
    ids = [*(f"{folder}/test_{folder}.py::T::test" for folder in "abc"), own]
    result = await environment.test(tree)
    assert (outcomes(result), result.by_exit_code) == (dict.fromkeys(ids, "failed"), True)
    assert outcomes(await environment.test(tree.with_texts({"calc.py": RIGHT}), [own])) == {own: "passed"}


async def test_any_other_repository_is_judged_by_exit_codes(project):
    checks = ["sh run.sh | grep -x 3", "absent-tool"]
    environment, tree = await project("other", {"run.sh": "echo 2"}, checks=checks)
    with pytest.raises(BrokenEnvironment, match="absent-tool"):
        await environment.test(tree)
    result = await environment.test(tree.with_texts({"run.sh": "echo 3"}))
    assert [(case.id, case.status, case.needs) for case in result.cases] == [
        (checks[0], "passed", None),
        (checks[1], "failed", "the program absent-tool"),
    ]


def wheel(folder, name):
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as file:
        file.writestr(f"{name}.py", "")
        file.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        file.writestr(
            f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        file.writestr(f"{name}-1.dist-info/RECORD", "")


async def test_packages_come_from_the_users_mirror_once_and_never_into_the_checkout(project, tmp_path):
    for name in ("first", "second", "third"):
        wheel(tmp_path / "wheels", name)
    files = {
        "pyproject.toml": PROJECT
        + 'dependencies = ["first"]\n[dependency-groups]\ntest = ["second", "no-wheel"]',
        "test_a.py": "import first, second\ndef test_a(): pass\ndef test_b(): import third",
    }
    environ = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path / "wheels")}
    environment, tree = await project("python", files, environ=environ)
    assert (await environment.test(tree)).passed == 1
    with pytest.raises(InvalidInput, match="not a package"):
        await environment.install("--index-url=elsewhere")
    await environment.install("third")
    assert (await environment.test(tree)).ok
    assert {path.name for path in (tmp_path / "owner").iterdir()} == set(files)
    again, tree = await project("python", files, environ={"PIP_NO_INDEX": "1"}, folder=tmp_path / "again")
    assert (await again.test(tree)).passed == 1


async def test_tools_that_cannot_be_fetched_do_not_stop_the_tests_and_are_not_remembered(project, tmp_path):
    files = {"requirements-dev.txt": "linter", "test_a.py": "def test_a(): pass\ndef test_b(): import linter"}
    environment, tree = await project("python", files, environ={"PIP_NO_INDEX": "1"})
    assert [case.needs for case in (await environment.test(tree)).cases] == [None, "the package linter"]
    wheel(tmp_path / "wheels", "linter")
    environ = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path / "wheels")}
    again, tree = await project("python", files, environ=environ, folder=tmp_path / "again")
    assert (await again.test(tree)).ok


async def test_a_manifest_of_the_wrong_shape_is_named(project):
    environment, tree = await project("python", {"pyproject.toml": PROJECT + "dependencies = 1"})
    with pytest.raises(BrokenEnvironment, match="lists its dependencies wrongly"):
        await environment.prepare(tree)


async def test_requirements_are_read_from_every_kind_of_manifest(tmp_path):
    files = {
        "pyproject.toml": PROJECT + 'dependencies = ["a>1", "built @ git+https://example.invalid/x"]\n'
        '[project.optional-dependencies]\nfast = ["b"]\ntest = ["calc[fast]"]\ndocs = ["no"]\n'
        '[dependency-groups]\nbase = ["c"]\ntests = [{include-group = "base"}, {include-group = "tests"}]\n'
        '[tool.poetry.dependencies]\npython = "^3.9"\nd = "^0.2.1"\ne = "*"',
        "setup.cfg": "[options]\ninstall_requires =\n  f",
        "setup.py": "setup(install_requires=['g'], extras_require={'testing': ['h']}, name=open('x'))",
        "requirements.txt": "-e .\n--index-url x\ni==1 \\\n  --hash=sha256:0  # why\n-r requirements/base.txt\n./x.whl",
        "requirements/base.txt": "j",
    }
    async with tree_of(tmp_path, files) as tree:
        assert requirements(tree) == (["a>1", "d<0.3,>=0.2.1", "e", "f", "g", "i==1", "j"], ["b", "c", "h"])
