"""A pytest plugin that tries many versions of a function in one run, each in a forked process.

A version takes the old code's place in the functions that are already loaded, so it costs milliseconds and not
a start of pytest. That is no proof: what passes here is tested again from its files.
"""

from __future__ import annotations
import __future__

import gc
import json
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import homecrew_compare
from homecrew_pytest import PLAN, PROJECT, REPORT, failed, name_of, passed, report_file

SCREEN, RESULTS = PLAN["screen"], report_file("screened")
# A child's exit code is the number of the test that it broke, or this.
PASSES = 255
# Tests may patch these.
now, write_bytes, dumps = time.time, os.write, json.dumps


def pytest_runtestloop(session: Any) -> bool:
    targets = [item for item in session.items if name_of(item) in SCREEN["targets"]]
    guards = [item for item in session.items if name_of(item) not in SCREEN["targets"]]
    loaded: dict[CodeType, list[FunctionType]] = {}
    for one in gc.get_objects():
        if type(one) is FunctionType and one.__code__.co_filename.startswith(PROJECT):
            loaded.setdefault(one.__code__, []).append(one)
    by_place = {(code.co_filename, code.co_firstlineno, code.co_name): code for code in loaded}
    gc.freeze()
    os.dup2(os.open(os.devnull, os.O_WRONLY), REPORT)
    started, sound = now(), set()
    # How long a test that hangs should take is not known, and most versions will hang too.
    hangs = forked(partial(fails, targets, "TookTooLong"))
    PLAN["limit"] = min(SCREEN["slowest"], 0.3 + (0 if hangs else 3 * (now() - started)))
    for number, version in enumerate(SCREEN["versions"]):
        old = by_place.get((PROJECT + version["path"], version["line"], version["name"]))
        if now() > SCREEN["deadline"] and number:
            break
        write(number, {} if old else None)  # This stands if the child dies.
        while old:
            code = forked(partial(attempt, number, version, old, loaded, targets, guards))
            if code == PASSES:  # They come likeliest first.
                return True
            if not 0 < code <= len(guards):
                break
            # A guard that is too slow, or needs other tests before it, fails on the old code too and is dropped.
            guard = guards.pop(code - 1)
            if guard in sound or not forked(partial(fails, [guard], "")):
                sound.add(guard)
                guards.insert(0, guard)  # It is likely to catch the next one too.
                break
    return True


def forked(work: Callable[[], int]) -> int:
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        return os.WEXITSTATUS(status) if os.WIFEXITED(status) else 0
    code = 0
    try:
        code = work()
    finally:
        os._exit(code)


def write(number: int, result: dict[str, Any] | None) -> None:
    write_bytes(RESULTS, f"{dumps({'number': number, 'result': result})}\n".encode())


def run_all(items: list[Any]) -> None:
    for item in items:
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=None)


def fails(items: list[Any], words: str) -> int:
    """Whether one of them fails with these words."""
    PLAN["limit"] = SCREEN["slowest"]
    run_all(items)
    return int(any(words in failed[name_of(item)] for item in items if name_of(item) in failed))


def attempt(
    number: int,
    version: dict[str, Any],
    old: CodeType,
    loaded: dict[CodeType, list[FunctionType]],
    targets: list[Any],
    guards: list[Any],
) -> int:
    new = compiled(version, old)
    olds, news = list(nested(old)), list(nested(new))
    for before in (code for code in olds if code in loaded):
        # Closures that a decorator has made hold inner code of their own.
        alike = [[code for code in codes if code.co_name == before.co_name] for codes in (olds, news)]
        after = alike[1][alike[0].index(before)] if len(alike[0]) == len(alike[1]) else None
        if after is None or after.co_freevars != before.co_freevars:
            write(number, None)
            return 0
        for function in loaded[before]:
            function.__code__ = after
    names = [name_of(item) for item in targets]
    for item in targets:
        run_all([item])
        if "TookTooLong" in failed.get(name_of(item), ""):  # The others would most likely wait as long.
            break
    result: dict[str, Any] = {"passed": [name for name in names if name in passed and name not in failed]}
    result["failed"] = {name: failed.get(name, "") for name in names if name not in result["passed"]}
    is_further = any(stop_of(message) > SCREEN["targets"][name] for name, message in result["failed"].items())
    if not (result["passed"] or is_further):
        write(number, result)
        return 0
    PLAN["limit"] = SCREEN["slowest"]
    for place, guard in enumerate(guards[: PASSES - 1], 1):
        run_all([guard])
        if name_of(guard) in failed:
            write(number, {**result, "broken": {name_of(guard): failed[name_of(guard)]}})
            return place
    write(number, result)
    if result["failed"]:
        return 0
    comparison = homecrew_compare.compare(loaded[old][0], old, partial(run_all, [*targets, *guards[:10]]))
    write(number, {**result, "comparison": comparison})
    return 0 if comparison["crash"] else PASSES


def stop_of(message: str) -> int:
    """The test's line at which it failed."""
    line = [*message.split(":", 2), ""][1]
    return int(line) if line.isdigit() else 0


def compiled(version: dict[str, Any], old: CodeType) -> CodeType:
    """A method stands in a class of the same name, for `super()` and private names."""
    source, line = version["source"], version["line"]
    holder = f"class {version['owner']}:" if version["owner"] else "if 1:"
    text = "\n" * (line - 2) + f"{holder}\n{source}" if source[:1].isspace() else "\n" * (line - 1) + source
    flags = old.co_flags & __future__.annotations.compiler_flag
    module = compile(text, old.co_filename, "exec", flags=flags, dont_inherit=True)
    return next(code for code in nested(module) if (code.co_name, code.co_firstlineno) == (old.co_name, line))


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)
