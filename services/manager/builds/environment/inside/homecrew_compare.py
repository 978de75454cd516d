"""Calling a function's old and new code on inputs near those that the tests gave it."""

from __future__ import annotations

import copy
import dis
import inspect
import itertools
import random
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import CodeType, FrameType, FunctionType
from typing import Any

from homecrew_pytest import TookTooLong, plain_values

MOST_CALLS, MOST_INPUTS = 8, 80
CALL_SECONDS, SECONDS = 0.1, 1.0
# Errors that are the mark of a slip, unless the code raises them on purpose.
SLIPS = (NameError, AttributeError, TypeError, LookupError, RecursionError)
_ADDRESS = re.compile(r"0x[\da-f]+")


def compare(function: FunctionType, old: CodeType, run_tests: Callable[[], object]) -> dict[str, Any]:
    """`function` has its new code."""
    new, deadline = function.__code__, None
    found: dict[str, Any] = {"inputs": 0, "changed": 0, "spoilt": 0, "crash": ""}
    calls = recorded(new, run_tests)
    variations = [varied(call, calls) for call in calls]
    inputs = (one for row in itertools.zip_longest(*variations) for one in row if one is not None)
    for arguments in itertools.islice(inputs, MOST_INPUTS):
        if time.time() > (deadline := deadline or time.time() + SECONDS):
            break
        (before, raised), (again, _), (after, error) = (
            outcome(function, c, arguments) for c in (old, old, new)
        )
        if before != again:
            continue
        found["inputs"] += 1
        found["changed"] += after != before
        found["spoilt"] += after != before and not raised
        if error and not raised and is_slip(error):
            found["crash"] = f"{type(error).__name__} for {plain_values(arguments) or 'some input'}"
    return found


def recorded(code: CodeType, run_tests: Callable[[], object]) -> list[dict[str, Any]]:
    calls: dict[str, dict[str, Any]] = {}

    def on_call(frame: FrameType, *_: object) -> None:
        if frame.f_code is code and len(calls) < MOST_CALLS:
            names, rest, keywords, values = inspect.getargvalues(frame)
            with suppress(Exception):  # It cannot be copied, or is a generator that has dropped an argument.
                arguments = {name: values[name] for name in (*names, rest, keywords) if name}
                if (key := plain_values(arguments)) not in calls:
                    calls[key] = copy.deepcopy(arguments)

    sys.settrace(on_call)
    run_tests()
    sys.settrace(None)
    return list(calls.values())


def varied(arguments: dict[str, Any], calls: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """One argument at a time becomes a value near it, or takes the one that another call had."""
    for name, value in arguments.items():
        yield from ({**arguments, name: other} for other in near(value))
    for name in arguments if len(arguments) > 1 else ():
        others = {plain_values({name: call[name]}): call[name] for call in calls}
        for text, other in others.items():
            if text and text != plain_values({name: arguments[name]}):
                yield {**arguments, name: other}


def near(value: Any) -> list[Any]:
    """Values of the same type."""
    if type(value) is bool:
        return [not value]
    if type(value) in (int, float):
        return [
            one for one in dict.fromkeys([value + 1, value - 1, value * 2, -value, value * 0]) if one != value
        ]
    if type(value) in (str, bytes, list, tuple) and value:
        return [value[:0], value[:1], value[1:], value[:-1], value[::-1], value + value]
    if type(value) is dict:
        return [dict(list(value.items())[1:])] if value else [{"key": 1}]
    return []


def outcome(
    function: FunctionType, code: CodeType, given: dict[str, Any]
) -> tuple[str, BaseException | None]:
    """What it returns and leaves in its arguments."""

    def interrupt(*_: object) -> None:
        raise TookTooLong

    function.__code__, (names, rest, keywords) = code, inspect.getargs(code)
    random.seed(0)
    signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, CALL_SECONDS)
        arguments = copy.deepcopy(given)
        by_place = [arguments[name] for name in names[: code.co_argcount]]
        by_name = {name: arguments[name] for name in names[code.co_argcount :]}
        result = function(
            *by_place, *arguments.get(rest or "", ()), **by_name, **arguments.get(keywords or "", {})
        )
        result = list(itertools.islice(result, 20)) if isinstance(result, Iterator) else result
        state = [getattr(one, "__dict__", one) for one in arguments.values()]
        return _ADDRESS.sub("", repr((result, state))), None
    except BaseException as error:
        return type(error).__name__, error
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def is_slip(error: BaseException) -> bool:
    trace = error.__traceback__
    while trace and trace.tb_next:
        trace = trace.tb_next
    is_raised = trace and dis.opname[trace.tb_frame.f_code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"
    return isinstance(error, SLIPS) and not is_raised
