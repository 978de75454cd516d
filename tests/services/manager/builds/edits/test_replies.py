import pytest

from services.manager.builds.edits import Refused
from services.manager.builds.edits.replies import continues, whole_rules, whole_tests
from shared.models.chat import Completion


@pytest.mark.parametrize(
    "reply",
    [
        "app.py\n```python\nx = 1\n```",
        "**app.py**\n\n```python\nx = 1\n```",
        "### File: `path/to/app.py`\n```\nx = 1\n```",
        "**File:** app.py\n```\nx = 1\n```",
        "```python app.py\nx = 1\n```",
        "```python:app.py\nx = 1\n```",
        '```python title="./app.py"\r\nx = 1\r\n```',
        "1. Here is app.py:\n   ```python\n   x = 1\n   ```",
        "Here is the new `app.py`, which uses `os.path`:\n```python\nx = 1\n```",
        "app.py\n~~~python\nx = 1\n~~~\nRun it:\n```sh\npython app.py --with-a-longer-line\n```",
    ],
)
async def test_a_file_is_found_however_it_is_named(changed, reply):
    assert await changed({}, reply) == {"app.py": "x = 1\n"}


@pytest.mark.parametrize(
    "name",
    [
        "Makefile",
        "größe.py",
        "my notes.txt",
        ".github/workflows/x.yml",
        ".gitignore",
        "bin/run",
        "__init__.py",
    ],
)
async def test_any_name_will_do(changed, name):
    assert await changed({}, f"{name}\n```\nx = 1\n```", expected="a.py") == {name: "x = 1\n"}


async def test_names_come_from_comments_and_from_java_classes(changed):
    reply = "```js\n// app.js\ngo()\n```\n```java\nclass Aid {}\npublic class Bank {}\n```"
    assert list(await changed({}, reply)) == ["app.js", "Bank.java"]


async def test_a_nameless_block_is_not_guessed_among_several_files(changed):
    assert await changed({"a.py": "", "b.py": ""}, "```python\nx = 1\n```") == {}


@pytest.mark.parametrize("tag", ["python", ""])
@pytest.mark.parametrize(
    "heading", ["This reads data.csv:", "Here it imports b.py:", "Here is `Stack.push`:"]
)
async def test_a_file_that_is_only_mentioned_is_left_alone(changed, heading, tag):
    files = {"data.csv": "a,b\n", "b.py": "y = 1\n"}
    assert await changed(files, f"{heading}\n```{tag}\nx = 1\n```", expected="a.py") == {"a.py": "x = 1\n"}


async def test_blocks_that_show_how_to_use_the_code_are_not_written(changed):
    reply = "```python\ndef f(): pass\n```\nTry:\n```python\nprint(f(), 'a longer line')\n```\nOutput:\n```\nNone\n```"
    assert await changed({}, reply, expected="a.py") == {"a.py": "def f(): pass\n"}


@pytest.mark.parametrize("inner", ["```sh", "```"])
@pytest.mark.parametrize("tag", ["markdown", ""])
async def test_a_readme_with_fences_of_its_own_is_written_whole(changed, tag, inner):
    readme = f"Title\n=======\n\n{inner}\nmake\n```\n\nThen:\n{inner}\nmake test\n```\n"
    reply = f"README.md\n```{tag}\n{readme}```\na.py\n```\nx = 1\n```"
    assert await changed({}, reply) == {"README.md": readme, "a.py": "x = 1\n"}


async def test_a_fence_inside_a_docstring_does_not_end_the_file(changed):
    code = 'def f():\n    """\n    ```\n    f()\n    ```\n    """\n'
    assert await changed({}, f"```python\n{code}```", expected="a.py") == {"a.py": code}


async def test_code_with_no_fence_is_the_file_that_was_asked_for(changed):
    assert await changed({}, "def f():\n    pass", expected="a.py") == {"a.py": "def f():\n    pass\n"}


async def test_a_reply_that_was_stopped_at_its_fence_is_whole(changed):
    assert await changed({}, "```python\nx = 1", expected="a.py", closed=True) == {"a.py": "x = 1\n"}


@pytest.mark.parametrize("options", [{}, {"cut_off": True}, {"cut_off": True, "closed": True}])
async def test_a_block_that_is_not_closed_is_refused(changed, options):
    with pytest.raises(Refused, match=r"middle of b\.py"):
        await changed({}, "a.py\n```python\nx = 1\n```\nb.py\n```python\ny =", **options)


def test_tests_and_rules_before_the_cut_are_kept():
    tests = Completion(text="```python\ndef test_a(): ...\n\n@slow\ndef test_b(", model="m", cut_off=True)
    rules = Completion(text="```css\na {\n}\nb {", model="m", cut_off=True)
    assert whole_tests(tests, "test_a.py").text == "```python\ndef test_a(): ...\n```"
    assert whole_rules(rules).text == "```css\na {\n}\n```"


def test_a_reply_that_starts_afresh_does_not_continue():
    assert continues("\n    return 1\n```")
    assert not continues("\n```python\ndef f():")


async def test_neither_the_files_name_nor_tests_of_it_are_written_into_it(changed):
    reply = "```python\na.py\ndef f(): pass\n```\nTests:\n```python\ndef test_f(): f()\n```"
    assert await changed({}, reply, expected="a.py") == {"a.py": "def f(): pass\n"}
