"""Compile the files named, running none."""

from __future__ import annotations

import sys


def problem(path: str) -> str | None:
    try:
        with open(path, "rb") as file:  # noqa: PTH123 (pathlib takes longer to import than the check takes)
            compile(file.read(), path, "exec")
    except SyntaxError as error:
        line = f"\n    {error.text.strip()[:200]}" if error.text else ""
        return f"{path}:{error.lineno or 1}: {type(error).__name__}: {error.msg}{line}"
    except (ValueError, RecursionError, MemoryError) as error:
        return f"{path}: cannot be compiled: {error}"
    return None


if __name__ == "__main__":
    sys.exit("\n".join(filter(None, map(problem, sys.argv[1:]))) or 0)
