import pytest

from services.manager.builds.edits import Refused, replace, write
from shared.moderation.secrets import MASK


async def test_part_of_a_line_is_replaced_and_other_bytes_stay(project):
    tree = await project({"a.py": b"# \xe9\r\nx = 1 + 2\r\ny = 1\r\n"})
    assert replace(tree, "a.py", "+ 2", "+ 3").read("a.py") == b"# \xe9\r\nx = 1 + 3\r\ny = 1\r\n"
    with pytest.raises(Refused, match="2 times"):
        replace(tree, "a.py", "= 1", "= 2")


@pytest.mark.parametrize(
    ("path", "new", "cause"),
    [
        ("a.py", "\0", "not text"),
        ("a.py", "\ud800", "not text"),
        ("a.py", "'→'", "has no →"),
        ("a.py", MASK, "would hold"),
        ("a.png", "2", "binary"),
    ],
)
async def test_what_a_file_cannot_hold_is_refused(project, path, new, cause):
    tree = await project({"a.py": b"x = 1  # \xe9\n", "a.png": b"\x001"})
    with pytest.raises(Refused, match=cause):
        replace(tree, path, "1", new)
    with pytest.raises(Refused, match=cause):
        write(tree, path, f"x = {new}\n")


async def test_a_write_keeps_the_functions_that_it_leaves_out(project):
    tree = await project({"a.py": "def f(): ...\ndef g(): ...\n"})
    assert write(tree, "a.py", "def f(): 1").text("a.py") == "def f(): 1\ndef g(): ...\n"


async def test_escaped_line_ends_become_real_where_that_is_clear(project):
    tree = await project({})
    assert write(tree, "a.py", r"def f():\n    return 'a'\n").text("a.py") == "def f():\n    return 'a'\n"
    assert write(tree, "a.py", r"print('a\n')").text("a.py") == "print('a\\n')\n"
    with pytest.raises(Refused, match="real line ends"):
        write(tree, "a.py", r"x = 1\nprint('a\n')\n")
