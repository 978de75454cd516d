"""Many versions of a function in one run of pytest, and what a failing test held."""

from services.manager.builds.environment.results import Rewrite

CODE = """import functools


def logged(function):
    @functools.wraps(function)
    def wrapper(*args):
        return function(*args)
    return wrapper


class Base:
    def first(self, items):
        return items[0]


class Shelf(Base):
    def __init__(self):
        self.__spare, self.label = 7, None

    @logged
    def first(self, items):
        return super().first(items)
"""
TESTS = """from shelf import Shelf

def test_some():
    test_some.has_run = True
    assert Shelf().first([3, 4]) == 3

def test_after_the_first():
    assert test_some.has_run

def test_none():
    shelf = Shelf()
    assert shelf.first([]) == 7
    assert shelf.first(()) == 7
"""
FILES = {"shelf.py": CODE, "test_shelf.py": TESTS}
SOME, NONE = "test_shelf.py::test_some", "test_shelf.py::test_none"


def version(body, name="first"):
    source = f"    @logged\n    def {name}(self, items):\n        super()\n        {body}"
    return Rewrite(path="shelf.py", line=20, name=name, owner="Shelf", source=source)


async def test_each_version_is_judged_alone_until_one_passes(python):
    failing = [case for case in (await python.test(FILES)).cases if case.status == "failed"]
    versions = [
        version("while True: pass"),
        version("import os; os._exit(0)"),
        version("return ("),
        version("return 7", "unknown"),
        version("return 7"),
        version("return 7 if items == [] else super().first(items)"),
        version("return items[1] - 1 if items else 7"),
        version("return super().first(items) if items else self.__spare"),
        version("return 0"),
    ]
    found = await python.screen(FILES, versions, failing, [SOME], 20)
    assert [found[n].passed for n in range(3)] == [[], [], []]
    assert "time limit" in found[0].failed[NONE]
    assert found[3] is None
    assert (found[4].passed, list(found[4].broken)) == ([NONE], [SOME])
    assert found[5].failed[NONE].startswith("test_shelf.py:13:")
    assert found[6].comparison.crash.startswith("IndexError for items = [")
    assert (found[7].passed, found[7].comparison.crash, found[7].comparison.spoilt) == ([NONE], "", 0)
    assert 0 < found[7].comparison.changed < found[7].comparison.inputs
    assert 8 not in found
    alone = await python.screen(FILES, versions[7:], failing, ["test_shelf.py::test_after_the_first"], 20)
    assert (alone[0].passed, alone[0].broken) == ([NONE], {})
    assert (await python.test(FILES, [NONE])).failed == 1


async def test_a_trace_has_the_values_at_the_failure_and_weighs_earlier_steps_less(python):
    trace = (await python.trace(FILES, [NONE], [SOME], 10))[NONE]
    assert trace.lines["shelf.py", 18] < trace.lines["shelf.py", 22] == 1
    assert sorted(trace.facts["shelf.py", 22]) == [("items", "empty"), ("self.label", "none")]
    assert trace.calls["shelf.py", 20] == "items = []"
