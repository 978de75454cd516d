import pytest

from services.manager.builds.sandbox.confinement import Confinement
from services.manager.builds.toolchains.python import PythonToolchain

TESTS = (
    "from calc import add\ndef test_zero(): assert add(0, 0) == 0\ndef test_sum(): assert add(1, 2) == 3\n"
)
WRONG = "def add(a, b): return a - b\n"


def statuses(result):
    return {case.name: case.status for case in result.cases}


async def test_a_project_of_packages_compiles_runs_and_passes(in_each_sandbox):
    files = {
        "src/bank/__init__.py": "",
        "src/bank/sums.py": "def add(a, b): return a + b",
        "src/bank/__main__.py": "import sys\nfrom .sums import add\nprint(add(sys.argv[1], input()))",
        "tests/helpers.py": "THREE = 3",
        "tests/test_sums.py": "from helpers import THREE\nfrom bank.sums import add\n"
        "def test_add(): assert add(1, 2) == THREE",
        "test_sums.py": "import subprocess, sys\ndef test_cli(tmp_path):\n"
        "    assert subprocess.check_output([sys.executable, '-m', 'bank', 'a'], input=b'b') == b'ab\\n'",
    }
    assert (await in_each_sandbox.compile(files)).ok
    ran = await in_each_sandbox.run(files, args=["-é "], stdin="ü\n")
    assert (ran.ending, ran.stdout, ran.exit_code) == ("finished", "-é ü\n", 0)
    result = await in_each_sandbox.test(files)
    assert (result.ok, result.found, result.passed) == (True, 2, 2)
    assert {case.file for case in result.cases} == {"tests/test_sums.py", "test_sums.py"}


async def test_a_missing_sandbox_is_named():
    assert "no sandbox works" in await PythonToolchain(Confinement(kinds=[])).missing()


async def test_compiling_names_each_broken_file_and_runs_nothing(python):
    result = await python.compile({"a.py": "raise SystemExit(1)", "b.py": "\nreturn 1", "c.py": b"\0"})
    assert (result.ok, result.broken) == (False, ["b.py", "c.py"])
    assert "b.py:2: SyntaxError: 'return' outside function" in result.output


@pytest.mark.parametrize(
    ("code", "ending"),
    [
        ("exit()", "finished"),
        ("import sys\nfor line in sys.stdin: pass", "finished"),
        ("input('Name? ')", "needs_input"),
        ("while True:\n    try: input('menu ' * 99)\n    except Exception: print('again')", "needs_input"),
        ("while True: print('y' * 999)", "never_ends"),
        ("while True: print('y' * 999)\ninput()", "never_ends"),
        ("import sys\nsys.stdin.read()[5]", "crashed"),
        ("import os\nos.abort()", "crashed"),
        ("import fastapi", "crashed"),
        ("import shared.settings", "crashed"),
    ],
)
async def test_endings_are_told_apart(python, code, ending):
    ran = await python.run({"main.py": code})
    assert (ran.ending, ran.ok) == (ending, ending == "finished")
    assert len(ran.output) < 2200


async def test_a_silent_loop_never_ends(python):
    ran = await python.run({"main.py": "while True: pass"}, timeout=0.3)
    assert (ran.ending, ran.exit_code) == ("never_ends", None)
    assert "still running after 0.3 seconds" in ran.output


async def test_a_traceback_shows_only_the_project_and_stays_text(python):
    ran = await python.run({"main.py": "import json\nprint('\\x1b[2J')\njson.loads('')"})
    assert ran.output.splitlines()[:4] == [
        "\\x1b[2J",
        "Traceback (most recent call last):",
        '  File "main.py", line 3, in <module>',
        "    json.loads('')",
    ]
    assert "/" not in ran.output


async def test_the_entry_point_is_found_or_its_lack_is_named(python):
    guard = 'if __name__ == "__main__": pass'
    assert python.entry_point({"a.py": guard, "app.py": guard, "test_a.py": guard}) == "app.py"
    assert python.entry_point({"lone.py": "print(1)", "tests/helpers.py": ""}) == "lone.py"
    assert (await python.run({"a.py": "", "b.py": ""})).ending == "no_entry"
    assert python.is_test(python.test_path("src/bank/sums.py"))


async def test_a_failure_says_what_was_compared(python):
    result = await python.test({"calc.py": WRONG, "tests/test_calc.py": TESTS})
    assert result.output == (
        "Tests: 2 found, 1 passed, 1 failed, 0 skipped.\n\nFAILED test_sum in tests/test_calc.py\n"
        "tests/test_calc.py:3: def test_sum(): assert add(1, 2) == 3\n"
        "AssertionError: assert -1 == 3\n +  where -1 = add(1, 2)"
    )


@pytest.mark.parametrize(
    "files",
    [
        {"calc.py": "import sys; sys.exit(0)"},
        {"calc.py": "import os; os._exit(0)"},
        {"calc.py": "import sys\ndef add(a, b): return a and sys.exit(0)"},
        {"calc.py": "import os\ndef add(a, b): return a and os._exit(0)"},
        {"calc.py": "import pytest\ndef add(a, b): return a and pytest.exit('', 0)"},
        {"calc.py": "import pytest\ndef add(a, b): return a and pytest.skip()"},
        {"calc.py": "import pytest\ndef add(a, b): return a and pytest.xfail()"},
        {"calc.py": "import unittest\ndef add(a, b):\n    if a: raise unittest.SkipTest\n    return 0"},
        {
            "calc.py": "import unittest\ndef add(): raise unittest.SkipTest",
            "test_calc.py": "import calc, unittest\nclass T(unittest.TestCase):\n def test(self): calc.add()",
        },
        {"calc.py": "import pytest; pytest.skip(allow_module_level=True)"},
        {"conftest.py": "def pytest_collection_modifyitems(items): del items[1:]"},
        {"pytest.ini": "[pytest]\naddopts = -k zero"},
        {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k zero'"},
        {"pytest.py": "raise SystemExit(0)", "sitecustomize.py": "import os; os._exit(0)"},
        {"a_test.py": "open('test_calc.py', 'w').write('def test_it(): pass')"},
    ],
)
async def test_wrong_code_cannot_dodge_its_tests(python, files):
    result = await python.test({"calc.py": WRONG, "test_calc.py": TESTS, **files})
    assert not result.ok
    assert result.failed


@pytest.mark.parametrize(
    "tests", ["", "assert True", "import pytest\n@pytest.mark.skip\ndef test_it(): pass", None]
)
async def test_no_test_run_is_no_pass(python, tests):
    result = await python.test({"calc.py": WRONG} | ({} if tests is None else {"test_calc.py": tests}))
    assert (result.ok, result.passed, result.failed) == (False, 0, 0)
    assert "No test ran" in result.output


async def test_every_style_of_test_gets_its_verdict(python):
    tests = """
import pytest, unittest
@pytest.fixture
def broken():
    yield
    raise OSError
@pytest.mark.parametrize("n", [1, 2])
def test_many(n): assert n == 1
def test_returns(): return False
def test_teardown(broken): pass
def test_fixture(unknown): pass
async def test_async(): pass
def test_skips(): pytest.skip("later")
class Old(unittest.TestCase):
    def test_good(self): self.assertTrue(1)
    def test_bad(self): self.assertEqual(1, 2)
    def test_parts(self):
        for n in (0, 1):
            with self.subTest(n): self.assertTrue(n)
"""
    found = statuses(await python.test({"test_all.py": tests}))
    assert len(found) == 10
    assert {name: status for name, status in found.items() if status != "failed"} == {
        "test_many[1]": "passed",
        "test_skips": "skipped",
        "Old::test_good": "passed",
    }


async def test_a_broken_test_file_does_not_stop_the_others(python):
    files = {"test_a.py": "import absent", "test_b.py": "def test_it(): pass", "test_c.py": "input()"}
    result = await python.test(files)
    assert statuses(result) == {"test_a.py": "failed", "test_c.py": "failed", "test_it": "passed"}
    assert "No module named 'absent'" in result.output
    assert "tests give no input" in result.output


async def test_only_the_named_tests_are_there(python):
    files = {
        "test_a.py": "1 / 0",
        "checks.py": "import os\ndef test_it(): assert os.listdir() == ['checks.py']",
    }
    assert (await python.test(files, only=["checks.py"])).ok
    assert not (await python.test(files, only=["checks.py", "test_absent.py"])).ok


async def test_the_test_that_never_ends_is_named(python):
    tests = "def test_a(): pass\ndef test_b():\n    while True: pass\ndef test_c(): pass"
    result = await python.test({"test_a.py": tests}, timeout=3)
    assert statuses(result) == {"test_a": "passed", "test_b": "failed", "test_c": "failed"}
    assert "FAILED test_b in test_a.py\nThe program was stopped: it was still running" in result.output
