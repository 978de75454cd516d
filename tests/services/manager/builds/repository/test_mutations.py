import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.manager.builds.repository.mutations import statements
from services.manager.builds.repository.mutations.excerpt import Excerpt
from services.manager.builds.repository.mutations.expressions import changed_expressions
from services.manager.builds.repository.mutations.tables import added_entries


def whole(path, text):
    return Excerpt(path, text, 1, text.count("\n"))


def texts(code, splices):
    return {"\n".join(one.within(code.lines)) for one in splices}


@pytest.mark.parametrize(
    ("path", "text", "wrong", "right"),
    [
        ("a.py", "def f(a, é):\n    return é < a  # a < b\n", "é < a", "é <= a"),
        ("a.py", "def f(a):\n    if a and g():\n        pass\n", "if a ", "if a is not None "),
        ("a.py", "def f(a, b):\n    return g(a, b)\n", "g(a, b)", "g(b, a)"),
        ("a.py", "def f(a, deep):\n    return g(a)\n", "g(a)", "g(a, deep=deep)"),
        ("a.py", "def f(left, right):\n    return left.x\n", "left.x", "right.x"),
        ("a.py", "def f(a):\n    return a[: len(a) - 1]\n", " - 1", ""),
        ("a.py", "def f(a):\n    raise E('bad {a}')\n", "'bad", "f'bad"),
        (
            "a.py",
            "def f():\n    try:\n        g()\n    except OSError:\n        pass\n",
            "OSError",
            "(OSError, KeyError)",
        ),
        ("a.js", "function f(a) {\n  return a || 5;\n}\n", "||", "??"),
        ("a.ts", "function f(a: number) {\n  if (!a) return 1;\n}\n", "!a", "a == null"),
        ("a.go", "func f(n int) bool {\n\treturn n > 10\n}\n", ">", ">="),
        ("a.rs", "fn f(n: u8) {\n    for i in 0..n {}\n}\n", "..", "..="),
        ("A.java", "class A {\n  int f(int n) {\n    return Math.min(n, 1);\n  }\n}\n", "min", "max"),
    ],
)
def test_the_usual_slips_are_among_the_changes(path, text, wrong, right):
    code = whole(path, text)
    assert text.replace(wrong, right) in texts(code, changed_expressions(code, ["KeyError"]))


def test_strings_and_comments_are_left_alone():
    code = whole("a.py", "def f():\n    # 1 < 2\n    return '1 < 2 and True'\n")
    assert not list(changed_expressions(code, []))


def test_a_guard_follows_the_files_own_style():
    code = Excerpt("a.py", "class A:\n\tdef f(self, n):\n\t\t'Doc.'\n\t\treturn g(n, 'x')\n", 2, 4)
    guard = statements.guards(code, {4: [("n", "negative")]})[0]
    (splice,) = statements.guarded(code, guard, statements.Expectation("ValueError"), 1)
    assert (splice.start, splice.lines) == (
        4,
        ("\t\tif n < 0:", "\t\t\traise ValueError('n must not be negative')"),
    )


@pytest.mark.parametrize(
    ("rows", "added"),
    [
        (["'ALL': WORD,", "'AND': WORD,", "'NOT': WORD,", "'OR': SIGN,"], (4, "    'LIKE': WORD,")),
        (
            ['"png": "a/png",', '"css": "b/css",', '"js": "c/js",', '"gif": "d/gif",'],
            (6, '    "like": "x/y",'),
        ),
    ],
)
def test_an_entry_is_made_like_its_neighbours(rows, added):
    code = whole("a.py", "".join(["T = {\n", *(f"    {row}\n" for row in rows), "}\n"]))
    (splice,) = added_entries(code, ["Like"], ["like", "x/y"])
    assert (splice.start, *splice.lines) == added


PIECES = [
    "def f(a, b):",
    "\n",
    "    ",
    "if ",
    "a",
    " < ",
    "b",
    ":",
    "return ",
    "(",
    ")",
    "'é{a}'",
    " and ",
    "1",
    "{",
    "}",
]


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25), st.sampled_from(["a.py", "a.js", "a.go", "a.rs", "a.txt"])
)
def test_any_text_gives_changes_inside_its_own_lines(pieces, path):
    code = whole(path, "def g(a):\n    " + "".join(pieces) + "\n")
    facts = {n: [("a", "none")] for n in range(code.last + 1)}
    found = [*changed_expressions(code, []), *statements.narrowed_conditions(code, facts)]
    found += [*statements.changed_statements(code, ["a"]), *statements.skipped_statements(code, facts)]
    assert all(1 <= one.start <= one.stop <= code.last + 2 for one in found)
