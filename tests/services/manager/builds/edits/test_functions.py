import pytest

from services.manager.builds.edits import Refused

PYTHON = '''"""About."""

import os


# Adds.
@cache
def add(a, b):
    """The sum."""
    return a - b


class Stack(Base):
    def push(self, item):
        self.items.append(os.sep)

    def size(self):
        return 0


class Queue:
    def size(self):
        return -1


if __name__ == "__main__":
    print(add(1, 2))
'''
JAVA = (
    "class A {\n    /** One. */\n    @Override\n    int f(int a) {\n        return 1;\n    }\n\n"
    "    int f() {\n        return 2;\n    }\n}\n"
)
SCRIPT = "export function f() {\n  return 1\n}\n\nconst o = {\n  g() {\n    return 2\n  },\n  h() {},\n}\n"
GO = "package a\n\nfunc (a A) F() int {\n\treturn 1\n}\n\nfunc (b B) F() int {\n\treturn 2\n}\n"
RUST = "struct S;\n\nimpl S {\n    #[inline]\n    fn f(&self) -> u8 {\n        1\n    }\n\n    fn g() {}\n}\n"
FILES = {"a.py": PYTHON, "A.java": JAVA, "a.js": SCRIPT, "a.go": GO, "a.rs": RUST}


@pytest.fixture
def edited(changed):
    async def apply(code, path="a.py", text=None, **options):
        return (await changed({path: text or FILES[path]}, f"```\n{code}\n```", expected=path, **options))[
            path
        ]

    return apply


@pytest.mark.parametrize(
    ("path", "code", "old", "new"),
    [
        ("a.py", "def add(a, b):\n    return a + b", "a - b", "a + b"),
        ("a.py", "def add(a, b):\n    return a + b\n\nx = add(1, 2)\nprint(x)", "a - b", "a + b"),
        ("a.py", "def push(self, item):\n    self.items.append(item)", "(os.sep)", "(item)"),
        ("a.py", "    def push(self, item):\n        self.items.append(item)", "(os.sep)", "(item)"),
        ("a.py", "class Stack:\n    def size(self):\n        return 7", "return 0", "return 7"),
        (
            "a.py",
            "def pop(self): ...\ndef push(self, item):\n    self.items.append(os.sep)",
            "    def push",
            "    def pop(self): ...\n\n    def push",
        ),
        ("a.py", "class Queue:\n    def put(self): ...", "-1\n", "-1\n\n    def put(self): ...\n"),
        ("a.py", "def sub(a, b): ...", "if __name__", "def sub(a, b): ...\n\n\nif __name__"),
        ("A.java", "int f(int a) {\n    return 3;\n}", "return 1", "return 3"),
        ("A.java", "int g() { return 4; }", "2;\n    }\n", "2;\n    }\n\n    int g() { return 4; }\n"),
        ("a.js", "function f() {\n  return 3\n}", "return 1", "return 3"),
        ("a.js", "g() {\n  return 3\n}", "return 2", "return 3"),
        ("a.go", "func (b B) F() int {\n\treturn 3\n}", "return 2", "return 3"),
        ("a.rs", "fn f(&self) -> u8 {\n    3\n}", " 1\n", " 3\n"),
        ("a.rs", "impl S {\n    fn g() { go() }\n}", "g() {}", "g() { go() }"),
    ],
)
async def test_a_definition_changes_nothing_around_it(edited, path, code, old, new):
    assert await edited(code, path) == FILES[path].replace(old, new)


async def test_new_imports_go_to_the_top(edited):
    text = await edited("import os\nimport math\n\ndef add(a, b):\n    return math.fsum([a, b])")
    assert text == PYTHON.replace("import os\n", "import os\nimport math\n").replace(
        "a - b", "math.fsum([a, b])"
    )


async def test_the_only_function_of_a_file_does_not_take_the_rest_with_it(edited):
    text = "import os\n\ndef f():\n    return os.sep\n\nif __name__ == '__main__':\n    f()\n"
    assert await edited("def f():\n    return 1\n\nprint(f())", text=text) == text.replace("os.sep", "1")


async def test_namesakes_are_told_apart_by_the_lines_shown_or_not_at_all(edited):
    code = "def size(self):\n    return 7"
    assert await edited(code, lines=(22, 23)) == PYTHON.replace("-1", "7")
    with pytest.raises(Refused, match=r"Stack\.size at line 17, Queue\.size"):
        await edited(code)


@pytest.mark.parametrize(("allowed", "kept"), [("", "fgh"), ("g", "fgh"), ("gh", "f")])
async def test_definitions_are_dropped_only_if_each_may_be(edited, allowed, kept):
    text = "".join(f"def {name}(): return 0\n" for name in "fgh")
    after = await edited("def f(): return 1", text=text, removable=lambda name: name in allowed)
    assert after == "".join(f"def {name}(): return {int(name == 'f')}\n" for name in kept)


@pytest.mark.parametrize(
    "rest",
    ["# rest unchanged", "    # ... existing code ...", "# The other functions remain the same", "..."],
)
async def test_an_elision_is_refused(edited, rest):
    with pytest.raises(Refused, match="leaves code out"):
        await edited(f"def add(a, b):\n    a += 1\n{rest}")


@pytest.mark.parametrize(
    ("code", "cause"), [("print(1)", "only part"), ("def add(a, b:\n  1", "syntax error")]
)
async def test_a_block_with_no_clear_place_is_refused(edited, code, cause):
    with pytest.raises(Refused, match=cause):
        await edited(code)


@pytest.mark.parametrize(
    ("code", "lines"),
    [
        ("b = 5\nc = 3", (3, 4)),
        ("def f():\n    a = 1\n    b = 5", (1, 3)),
        ("def f():\n    a = 1\n    b = 5\n    c = 3\n    return a", (3, 3)),
    ],
)
async def test_the_lines_shown_are_rewritten_in_their_place(edited, code, lines):
    text = "def f():\n    a = 1\n    b = 2\n    c = 3\n    return a\n\nb = 0\n"
    assert await edited(code, text=text, lines=lines) == text.replace("b = 2", "b = 5")


async def test_the_lines_shown_may_not_lose_their_function(edited):
    with pytest.raises(Refused, match="would lose size"):
        await edited("return 7", lines=(17, 18))


async def test_a_file_with_no_definitions_takes_a_rewrite_but_no_excerpt(edited):
    text = "".join(f"line {n}\n" for n in range(20))
    assert await edited(text.replace("line", "row").strip(), "a.txt", text) == text.replace("line", "row")
    with pytest.raises(Refused, match="only part"):
        await edited("line 7\nline eight", "a.txt", text)


async def test_a_script_may_be_rewritten_with_other_variables(edited):
    code = "y = input()\nprint(y)"
    assert await edited(code, text="x = input()\nprint(x)\n") == f"{code}\n"


async def test_a_whole_file_that_lacks_a_constant_is_not_half_applied(edited):
    text = "N = 1\ndef f(): ...\ndef g(): ...\nf(N)\n"
    with pytest.raises(Refused, match="would lose N"):
        await edited(text.replace("N", "M"), text=text)


async def test_what_a_block_leaves_out_stays_exported(edited):
    text = "function f() {}\nfunction g() {}\nmodule.exports = { f, g }\n"
    after = await edited("function f() { 1 }\nmodule.exports = { f }", "a.js", text)
    assert after == text.replace("f() {}", "f() { 1 }")


async def test_a_bare_method_may_bring_an_import(edited):
    after = await edited("import x from 'x'\n\nf() { x() }", "a.js", "class A {\n  f() {}\n}\n")
    assert after == "import x from 'x'\nclass A {\n  f() { x() }\n}\n"
