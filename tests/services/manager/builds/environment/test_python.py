import pytest

from services.manager.builds.environment.environment import Environments
from services.manager.builds.environment.results import Call, Leftovers
from services.manager.builds.environment.sandbox.confinement import Confinement
from services.manager.builds.environment.toolchain import TOOLCHAINS
from shared.settings import Settings

TESTS = (
    "from calc import add\ndef test_zero(): assert add(0, 0) == 0\ndef test_sum(): assert add(1, 2) == 3\n"
)
WRONG = "def add(a, b): return a - b\n"


def statuses(result):
    return {case.name: case.status for case in result.cases}


async def test_a_project_of_packages_compiles_runs_and_passes(python, each_sandbox):
    files = {
        "src/bank/__init__.py": "",
        "src/bank/sums.py": "def add(a, b): return a + b",
        "src/bank/__main__.py": "import sys\nfrom .sums import add\nprint(add(sys.argv[1], input()))",
        "tests/helpers.py": "THREE = 3",
        "tests/test_sums.py": "from helpers import THREE\nfrom bank.sums import add\n"
        "def test_add(): assert add(1, 2) == THREE",
        "test_cli.py": "import subprocess, sys\ndef test_cli(tmp_path):\n"
        "    assert subprocess.check_output([sys.executable, '-m', 'bank', 'a'], input=b'b') == b'ab\\n'",
    }
    assert (await python.compile(files)).ok
    ran = await python.start(files, args=["-é "], stdin="ü\n")
    assert (ran.ending, ran.stdout, ran.exit_code) == ("finished", "-é ü\n", 0)
    result = await python.test(files)
    assert (result.ok, result.found, result.passed) == (True, 2, 2)
    assert {case.file for case in result.cases} == {"tests/test_sums.py", "test_cli.py"}


async def test_a_missing_sandbox_is_named():
    environments = Environments(Settings(), confinement=Confinement(kinds=[]))
    assert "no sandbox works" in await environments.missing(TOOLCHAINS["python"])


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
    ran = await python.start({"main.py": code})
    assert (ran.ending, ran.ok) == (ending, ending == "finished")
    assert len(ran.output) < 2200


async def test_a_silent_loop_never_ends(python):
    ran = await python.start({"main.py": "while True: pass"}, seconds=0.3)
    assert (ran.ending, ran.exit_code) == ("never_ends", None)
    assert "still running after 0.3 seconds" in ran.output


async def test_a_traceback_shows_only_the_project_and_stays_text(python):
    ran = await python.start({"main.py": "import json\nprint('\\x1b[2J')\njson.loads('')"})
    assert ran.output.splitlines()[:2] == ["\\x1b[2J", "main.py:3: json.loads('')"]
    assert "/" not in ran.output


async def test_the_entry_point_is_found_or_its_lack_is_named(python):
    guard = 'if __name__ == "__main__": print(__file__[-4:])'
    assert (await python.start({"a.py": "", "b.py": guard, "test_a.py": guard})).stdout == "b.py\n"
    assert (await python.start({"lone.py": "print(1)", "tests/helpers.py": ""})).stdout == "1\n"
    assert (await python.start({"a.py": "", "b.py": ""})).ending == "no_entry"


async def test_a_failure_says_what_was_compared(python):
    result = await python.test({"calc.py": WRONG, "tests/test_calc.py": TESTS})
    assert result.output == (
        "Tests: 2 found, 1 passed, 1 failed, 0 skipped.\n\nFAILED tests/test_calc.py::test_sum\n"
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
        "test_good": "passed",
    }


async def test_a_broken_test_file_does_not_stop_the_others(python):
    files = {"test_a.py": "import absent", "test_b.py": "def test_it(): pass", "test_c.py": "input()"}
    result = await python.test(files)
    assert statuses(result) == {"test_a.py": "failed", "test_c.py": "failed", "test_it": "passed"}
    assert "No module named 'absent'" in result.output
    assert "tests give no input" in result.output


async def test_only_the_named_tests_run(python):
    files = {"test_a.py": "1 / 0", "calc.py": WRONG, "test_calc.py": TESTS}
    assert statuses(await python.test(files, ["test_calc.py::test_zero"])) == {"test_zero": "passed"}
    assert (await python.test(files, ["test_calc.py"])).found == 2
    assert statuses(await python.test(files, ["test_a.py::test_it"])) == {"test_a.py": "failed"}
    assert not (await python.test(files, ["test_calc.py::test_zero", "test_calc.py::test_gone"])).ok


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("while True: pass", "still running"),
        ("import itertools; max(itertools.repeat(1))", "still running"),
        ("bytes(1 << 33)", "MemoryError"),
        ("import os; os._exit(0)", "exited with code 0"),
    ],
)
async def test_a_test_that_takes_the_run_down_fails_alone(python, fault, said):
    tests = f"def test_a(): pass\ndef test_b():\n    {fault}\ndef test_c(): pass"
    result = await python.test({"test_a.py": tests}, seconds=5)
    assert statuses(result) == {"test_a": "passed", "test_b": "failed", "test_c": "passed"}
    assert said in result.output
    assert "test_a.py:3:" in result.output or "exited" in said


async def test_versions_of_one_size_are_told_apart_within_a_second(python):
    files = [{"calc.py": f"def add(a, b): return a {sign} b", "test_calc.py": TESTS} for sign in "-+*+"]
    assert [(await python.test(one)).ok for one in files] == [False, True, False, True]


async def test_coverage_has_what_each_test_ran_and_not_what_pytest_did(python):
    code = "class Box:\n def __repr__(self):\n  return 'box'\ndef make():\n return Box()\ndef spin():\n while 1: pass"
    tests = "import box\ndef test_a(): assert box.make() == 1\ndef test_b(): box.make(), box.spin()"
    traces = await python.trace(
        {"box.py": code, "test_box.py": tests}, ["test_box.py::test_a", "test_box.py::test_b"], [], 1.5
    )
    assert {case: {n for path, n in trace.lines if path == "box.py"} for case, trace in traces.items()} == {
        "test_box.py::test_a": {5},
        "test_box.py::test_b": {5, 7},
    }


async def test_examples_are_called_in_the_module_that_has_them(python):
    files = {"src/calc.py": WRONG + "class Account:\n    def deposit(self, n): pass", "main.py": "input()"}
    calls = [
        Call(code="add(1, 0)", result="1"),
        Call(code="calc.add(1, 2)", result="3"),
        Call(code="add(1, '')", raises="TypeError"),
        Call(code="deposit(5)", result="5"),
    ]
    called = await python.call(files, calls, 1)
    assert [(one.ok, one.answer, one.tried) for one in called] == [
        (True, "1", True),
        (False, "-1", True),
        (True, None, True),
        (False, None, False),
    ]
    assert "calc.py:2: 1 / 0" in await python.call({"calc.py": WRONG + "1 / 0"}, calls[:1], 1)


async def test_only_plain_files_go_on_to_the_next_run(python):
    first = (
        "import os\nopen('a.txt', 'w').write('new'); os.remove('gone'); os.symlink('/', 'l')\nos.mkdir('d')"
    )
    second = "import os\nprint(sorted(os.listdir()), open('a.txt').read())"
    files, left = {"a.txt": "old", "gone": ""}, Leftovers()
    assert (await python.start(files | {"main.py": first}, left=left)).ok
    assert (
        await python.start(files | {"main.py": second}, left=left)
    ).stdout == "['a.txt', 'd', 'main.py'] new\n"
    assert (await python.start(files | {"main.py": second})).stdout == "['a.txt', 'gone', 'main.py'] old\n"


async def test_a_command_shows_its_edits_and_leaves_no_cache_behind(python):
    files = {"calc.py": WRONG, "test_calc.py": TESTS}
    stale = (
        "sed -i s/-/+/ calc.py; python -m compileall -q --invalidation-mode unchecked-hash calc.py; pytest -q"
    )
    shell = await python.shell(files, stale, 30)
    assert (shell.exit_code, shell.changes) == (0, {"calc.py": WRONG.replace("-", "+").encode()})
    assert "2 passed" in shell.output
    assert (await python.test(files)).failed == 1
