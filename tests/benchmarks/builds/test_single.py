import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.builds.single import files_in, function_in
from benchmarks.builds.tasks import Function

PROMPT = 'from typing import List\n\n\ndef total(xs: List[int]):\n    """Add them."""\n'
TOTAL = Function(task_id="Own/0", prompt=PROMPT, entry_point="total", canonical_solution="", test="")
CODE = "def total(xs: List[int]):\n    return sum(xs)\n"


@pytest.mark.parametrize(
    "reply",
    [
        f"Here:\n```python\n{CODE}```\nUse it:\n```python\ntotal([1])\n```",
        f"```sh\npip install it\n```\n```\n{CODE}\nassert total([1]) == 5\n```",
        f"```python\n{CODE}\nprint(total([1,",
        f"{CODE}\nThis adds them up.",
        "```python\n    return sum(xs)\n```",
    ],
)
def test_a_right_function_is_found_however_it_is_wrapped(reply):
    names = {}
    exec(function_in(reply, TOTAL), names)
    assert names["total"]([2, 3]) == 5


@pytest.mark.parametrize(
    "reply",
    [
        "**main.py**\n```python\nb\n```\n### storage.py:\n\n```python\na\n```",
        "```python\n# main.py\nb\n# storage.py\na\n```",
        "```bash\nls\n```\n```python\na\n```\n```\nb\n```\nRun main.py:\n```\nAdded 1\n```",
    ],
)
def test_files_get_their_names(reply):
    files = files_in(reply, ["storage.py", "main.py"])
    assert {name: code.strip() for name, code in files.items()} == {"storage.py": "a", "main.py": "b"}


def test_java_classes_in_one_block_are_parted():
    files = files_in("```java\nimport a.B;\npublic class A {}\npublic class C {}\n```", ["C.java", "A.java"])
    assert files == {f"{name}.java": f"import a.B;\npublic class {name} {{}}\n" for name in "AC"}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["```", "```js", "# a.py", "b.js", "../c.py", "x", ""])))
def test_only_wanted_files_come_out(lines):
    assert set(files_in("\n".join(lines), ["a.py", "b.js"])) <= {"a.py", "b.js"}
