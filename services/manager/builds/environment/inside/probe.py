"""Runs only inside the sandbox: tries calls on the project's modules, and prints what they give."""

from __future__ import annotations

import ast
import contextlib
import importlib
import io
import json
import math
import signal
import sys
from typing import Any


class TookTooLong(BaseException):
    pass


def interrupt(*_: object) -> None:
    raise TookTooLong("it did not return in time")


def same(got: Any, expected: Any) -> bool:
    if isinstance(got, float) and isinstance(expected, (int, float)):
        return math.isclose(got, expected, rel_tol=1e-6, abs_tol=1e-9)
    if isinstance(expected, (list, tuple)) and isinstance(got, type(expected)):
        return len(got) == len(expected) and all(map(same, got, expected))  # noqa: B912 (the owner's Python may be older)
    return bool(got == expected)


def plain(value: Any) -> Any:
    """One spelling for values that are equal, so that two programs' answers compare as text."""
    if isinstance(value, float) and math.isfinite(value):
        return int(value) if value.is_integer() else round(value, 6)
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    if isinstance(value, (dict, set)):
        return sorted(map(repr, value.items() if isinstance(value, dict) else value))
    return value


def attempt(call: dict[str, Any], names: dict[str, Any]) -> dict[str, Any]:
    signal.setitimer(signal.ITIMER_REAL, call["seconds"])
    try:
        is_value = isinstance(ast.parse(call["code"]).body[0], ast.Expr)
        got = (eval if is_value else exec)(call["code"], names)
        ok = not call["raises"] and (not call["result"] or same(got, ast.literal_eval(call["result"])))
        return {"ok": ok, "got": repr(got)[:200], "answer": repr(plain(got))[:400]}
    except BaseException as error:
        ok = call["raises"] in [kind.__name__ for kind in type(error).__mro__]
        return {"ok": ok, "got": f"{type(error).__name__}: {error}"[:200], "answer": None}
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def main() -> None:
    task = json.load(sys.stdin)
    signal.signal(signal.SIGALRM, interrupt)
    sys.path[0] = ""
    names: dict[str, Any] = {}
    with contextlib.redirect_stdout(io.StringIO()):
        for name in task["modules"]:
            module = importlib.import_module(name)
            names.update({name: module, **vars(module)})
        results = [attempt(call, names) for call in task["calls"]]
    print("\n" + json.dumps(results))


if __name__ == "__main__":
    main()
