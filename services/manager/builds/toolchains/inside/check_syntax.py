"""Compile the files named, running none. Broken ones go to standard output, causes to standard error."""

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
    problems = {path: found for path in sys.argv[1:] if (found := problem(path))}
    for path, found in problems.items():
        print(path)
        print(found, file=sys.stderr)
    sys.exit(bool(problems))
