"""aider's test command: the `>>>` examples of FOLDER/prompt.py, run on FOLDER/project in the sandbox."""

import ast
import asyncio
import doctest
import sys
from pathlib import Path

from benchmarks.builds.grading import grade, sources_in
from services.manager.builds.environment.toolchain import TOOLCHAINS


def as_tests(prompt: str) -> str:
    """Values are compared, where doctest would fail a right answer for its spacing or quotes."""
    function = [node for node in ast.parse(prompt).body if isinstance(node, ast.FunctionDef)][-1]
    tests = [f"from solution import {function.name}\n"]
    for number, example in enumerate(doctest.DocTestParser().get_examples(ast.get_docstring(function) or "")):
        if example.want:
            tests.append(f"def test_{number}():\n    assert {example.source.strip()} == {example.want}")
    return "\n".join(tests) + "\ndef test_import():\n    pass\n" * (len(tests) == 1)


if __name__ == "__main__":
    folder, python = Path(sys.argv[1]), TOOLCHAINS["python"]
    examples = {"test_examples.py": as_tests((folder / "prompt.py").read_text())}
    tested = asyncio.run(grade(sources_in(folder / "project", python), examples, python))
    print(tested.output)
    sys.exit(not tested.ok)
