import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.manager.builds.replies import read, verdict
from services.manager.builds.workspace import is_plain_path
from shared.models.chat import Completion

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def reading(text, known=(), expected=None, cut_off=False):
    return read(Completion(text=text, model="m", cut_off=cut_off), known, expected)


@pytest.mark.parametrize(
    "text",
    [
        "app.py\n```python\nx = 1\n```",
        "**app.py**\n\n```python\nx = 1\n```",
        "### File: `path/to/app.py`\n```\nx = 1\n```",
        "```python app.py\nx = 1\n```",
        '```python title="./app.py"\r\nx = 1\r\n```',
        "1. Here is app.py:\n   ```python\n   x = 1\n   ```",
        "app.py\n~~~python\nx = 1\n~~~\nRun it:\n```sh\npython app.py --with-a-longer-line\n```",
    ],
)
def test_a_file_is_found_however_it_is_named(text):
    assert reading(text).files == {"app.py": "x = 1\n"}


@pytest.mark.parametrize("name", ["", "../app.py", "/etc/app.py", "src\\app.py"])
def test_a_wrong_or_missing_name_is_inferred_where_it_is_clear(name):
    assert list(reading(f"{name}\n```python\nx = 1\n```", known=["app.py"]).files) == ["app.py"]


def test_a_nameless_block_is_not_guessed_among_several_files():
    assert reading("```python\nx = 1\n```", known=["a.py", "b.py"]).files == {}


def test_names_come_from_comments_and_from_java_classes():
    text = "```js\n// app.js\ngo()\n```\n```java\nclass Aid {}\npublic class Bank {}\n```"
    assert list(reading(text).files) == ["app.js", "Bank.java"]


def test_a_reply_cut_off_inside_a_file_gives_only_the_whole_ones():
    text = "a.py\n```python\nx = 1\n```\nb.py\n```python\ny ="
    assert reading(text, cut_off=True).files == {"a.py": "x = 1\n"}


def test_a_fence_inside_a_docstring_does_not_end_the_file():
    code = 'def f():\n    """\n    ```\n    f()\n    ```\n    """\n'
    assert reading(f"```python\n{code}```", expected="a.py").files == {"a.py": code}


@pytest.mark.parametrize("form", ["{0}\n{0}", "```json\n[{0}, {0}]\n```", "<tool_call>{0}</tool_call> {0}"])
def test_tool_calls_in_text_are_read(form):
    arguments = {"path": "a.py", "content": 'x = {"name": "run", "arguments": {}}\n'}
    found = reading(form.format(json.dumps({"name": "write_file", "arguments": arguments})), expected="a.py")
    assert [(call.name, call.arguments) for call in found.calls] == [("write_file", arguments)] * 2
    assert found.files == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("LGTM", True),
        ("Approved.", True),
        ("**APPROVED** - no changes needed", True),
        ('{"status": "approved", "issues": []}', True),
        ("It handles every case.\n\nVerdict: approve", True),
        ("rejected", False),
        ('{"status": "needs_changes"}', False),
        ("not approved", False),
        ("CHANGES NEEDED\n- it cannot divide", False),
        ("maybe", None),
        ("Approved, but only if it is fixed", None),
        ('{"approved": false}', None),
        ("", None),
    ],
)
def test_a_verdict_is_understood_only_where_it_is_clear(text, expected):
    assert verdict(text) is expected


@seeded
@given(st.text(st.characters(exclude_characters="`~\r"), max_size=60))
def test_a_files_text_is_kept_as_written(middle):
    code = f"x = {middle!r}\n"
    assert reading(f"a.py\n```python\n{code}```\nThat is all.").files == {"a.py": code}


@seeded
@given(st.lists(st.sampled_from(["..", "/", "\\", ".git", "a", ".py", "~", "C:", "\n"])).map("".join))
def test_a_plain_path_stays_in_the_project_and_out_of_hidden_files(path):
    assert not is_plain_path(path) or all(part[:1].isalnum() for part in path.split("/"))
