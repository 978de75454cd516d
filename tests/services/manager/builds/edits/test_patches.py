import pytest

from services.manager.builds.edits import Refused

CODE = "def f():\n    a = 1  \n    return a\n\ndef g():\n    return a\n"


def pair(old, new):
    return f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


@pytest.mark.parametrize(
    "edit",
    [
        pair("    a = 1  \n    return a\n", "    a = 1  \n    return 2\n"),
        pair("a = 1\nreturn a\n", "a = 1\nreturn 2\n"),
        "--- a/a.py\n+++ b/a.py\n@@ -70,9 +70,1 @@\n     a = 1\n-    return a\n+    return 2\n",
        "@@ ... @@\n a = 1\n-return a\n+return 2\n",
    ],
)
@pytest.mark.parametrize("frame", ["a.py\n{}", "a.py\n```python\n{}```", "a.py\n```diff\n{}```\nDone."])
async def test_a_patch_matches_in_spite_of_white_space_and_numbers(changed, edit, frame):
    assert await changed({"a.py": CODE}, frame.format(edit)) == {
        "a.py": CODE.replace("return a", "return 2", 1)
    }


async def test_a_name_inside_the_fence_serves_each_block_after_it(changed):
    reply = f"```python\na.py\n{pair('def f():\n', 'def h():\n')}\n{pair('def g():\n', 'def i():\n')}```"
    assert await changed({"a.py": CODE}, reply) == {"a.py": CODE.replace("f()", "h()").replace("g()", "i()")}


async def test_text_that_is_there_twice_needs_the_lines_shown(changed):
    reply = pair("def f():\n", "# One.\n# Two.\n# Three.\ndef f():\n") + pair(
        "    return a\n", "    return 2\n"
    )
    after = await changed({"a.py": CODE}, reply, expected="a.py", lines=(5, 6))
    assert after["a.py"].endswith("return a\n\ndef g():\n    return 2\n")
    with pytest.raises(Refused, match="more than once"):
        await changed({"a.py": CODE}, reply, expected="a.py")


async def test_text_that_is_nowhere_refuses_the_whole_reply_and_shows_the_nearest_lines(changed):
    with pytest.raises(Refused, match=r"(?s)nearest.*def g\(\):"):
        await changed({"a.py": CODE}, f"b.py\n```\nx = 1\n```\na.py\n{pair('def g(x):\n', '')}")


async def test_files_are_made_deleted_and_moved(changed):
    reply = (
        f"new.py\n{pair('', 'x = 1\n')}```diff\n--- /dev/null\n+++ b/b/c.py\n@@ -0,0 +1 @@\n+y = 1\n"
        "diff --git a/a.py b/a.py\ndeleted file mode 100644\n--- a/a.py\n+++ /dev/null\n"
        "--- a/d.py\n+++ b/e.py\n@@\n-z = 1\n+z = 2\n```"
    )
    after = {"new.py": "x = 1\n", "b/c.py": "y = 1\n", "a.py": None, "d.py": None, "e.py": "z = 2\n"}
    assert await changed({"a.py": CODE, "d.py": "z = 1\n"}, reply) == after


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Title\n=======\n", "Name\n=======\n"),
        ("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n", "a\n"),
        (pair("x\n", "y\n"), pair("x\n", "z\n")),
        ("```sh\nmake\n```\n", "```sh\njust\n```\n"),
    ],
)
async def test_a_file_that_holds_markers_can_be_edited(changed, old, new):
    for block in (pair(old, new), f"Top\n{new}End\n"):
        assert await changed({"a.md": f"Top\n{old}End\n"}, f"a.md\n```\n{block}```") == {
            "a.md": f"Top\n{new}End\n"
        }


@pytest.mark.parametrize(
    "block",
    [
        pair("", "x = 1\n"),
        pair("def f():\n", "def h():\n=======\n"),
        "<<<<<<< SEARCH\ndef f():\n>>>>>>> REPLACE\n",
        f"{CODE}>>>>>>> REPLACE\n",
        f"{CODE}{pair('a\n', 'b\n')}",
        "@@\n def f():\nlost = 1\n+    b = 2\n",
    ],
)
async def test_a_malformed_patch_is_refused(changed, block):
    with pytest.raises(Refused):
        await changed({"a.py": CODE}, f"a.py\n```\n{block}```")
