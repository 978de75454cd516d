"""What holds of every reply, whatever a model says."""

import difflib
import random
from contextlib import suppress

import pytest

from services.manager.builds import edits
from shared.models.chat import Completion

MARKERS = ["<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE", "@@ -1 +1 @@"]
PIECES = [
    *MARKERS,
    *(
        "```",
        "```",
        "```python",
        "```diff",
        "~~~",
        "",
        " ",
        "a.py",
        "A.java",
        "../b.py",
        "**",
        "# a",
        "\0",
        "...",
    ),
    *("--- a/a.py", "+++ b/a.py", "+++ /dev/null", "-x = 1", "+x = 2", "x = 1", "def f():", "    return 1"),
    *("class A:", "class A {", "}", "int f() {}", "    def g(self): pass", '"""', "import os", "@cache"),
]


def applied(tree, text, *, cut_off=False, **options):
    return edits.apply(tree, Completion(text=text, model="m", cut_off=cut_off), **options)


def forms(old, new, function, changed):
    before, after = "".join(old), "".join(new)
    patch = "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True), "a/a.py", "b/a.py"))
    pair = f"{MARKERS[0]}\n{function}{MARKERS[1]}\n{changed}{MARKERS[2]}\n"
    return [f"a.py\n```\n{code}```\n" for code in (after, changed, pair, patch)] + [f"a.py\n{pair}", patch]


@pytest.mark.parametrize(("encoding", "end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("latin-1", "\r\n")])
async def test_each_form_of_an_edit_gives_the_same_bytes(project, encoding, end):
    chance = random.Random(1)
    old = [f"def f{n}(x):\n    # é\n    x += {n}\n    return x * {n}\n\n\n" for n in range(5)]
    old[-1] = old[-1].rstrip() + "\n"
    tree = await project({"a.py": "".join(old).replace("\n", end).encode(encoding)})
    for _ in range(30):
        new, n = old.copy(), chance.randrange(5)
        lines = old[n].splitlines(True)
        place = chance.randint(1, 3)
        lines[place : place + chance.randint(0, 1)] = chance.choices(["    y = '```'\n", "    x -= 1\n"], k=2)
        new[n] = "".join(lines)
        for reply in forms(old, new, old[n], new[n]):
            assert applied(tree, reply).read("a.py") == "".join(new).replace("\n", end).encode(encoding), (
                reply
            )


async def test_wherever_a_reply_is_cut_off_no_part_of_an_edit_is_made(project):
    old, new = ["def f():\n    return 1\n"], ["def f():\n    x = 2\n    return x\n"]
    tree = await project({"a.py": old[0]})
    for reply in forms(old, new, old[0], new[0]):
        for end in range(len(reply)):
            with suppress(edits.Refused):
                after = applied(tree, reply[:end], cut_off=True, closed=True, expected="a.py")
                assert after.changes in ({}, {"a.py": new[0].encode()}), reply[:end]


async def test_no_reply_crashes_it_leaves_a_marker_or_drops_a_function(project):
    chance = random.Random(1)
    code = "x = 1\ndef f():\n    return 1\nclass A:\n    def kept(self): pass\n"
    tree = await project({"a.py": code, "A.java": "class A {\n  int kept() {}\n}\n"})
    for _ in range(3000):
        reply = "\n".join(
            [*["```"] * chance.randint(0, 1), *chance.choices(PIECES, k=chance.randint(0, 7)), "```"]
        )
        options = {
            "expected": chance.choice([None, *tree.names]),
            "lines": chance.choice([None, (1, 1), (2, 9)]),
        }
        with suppress(edits.Refused):
            after = applied(tree, reply, **options)
            for path in set(after.changes) & set(after.names):
                assert not set(MARKERS) & set(after.text(path).split("\n")), reply
                assert path not in tree or "kept" in after.text(path), reply


async def test_a_reply_with_no_edit_gives_the_tree_back(project):
    tree = await project({"a.py": "x = 1\n"})
    for reply in ("It is right.", "```sh\nls\n```", '```\n{"name": "run", "arguments": {}}\n```'):
        assert applied(tree, reply, expected="a.py") is tree
