import pytest

from services.manager.builds.repository.outline import comment_lines, definitions, emptied, outline, parses

SAMPLES = {
    "a.py": (
        'N = 1\nclass A:\n    k = 2\n    @cache\n    def f(\n        self,\n    ):\n        """Doc."""\n'
        "        x = 1\n        def g(): return x\n",
        "data N 1-1/1, class A 2-10/3, data A.k 3-3/3, function A.f 4-10/9, function A.f.g 10-10/10",
    ),
    "a.js": (
        "export const f = () => {\n  const x = 1\n}\nA.prototype.g = function () {}\nconst o = {\n  h() {},\n"
        "  i: () => 1,\n}\ndescribe('d', () => {\n  it('adds 1.5', () => {\n  })\n})\n",
        "function f 1-3/2, function A.g 4-4/4, data o 5-8/6, function o.h 6-6/6, function o.i 7-7/7, "
        "function adds 1.5 10-11/11",
    ),
    "a.ts": (
        "@Tag()\nexport class A {\n  @Get()\n  f(): number {\n    return 1\n  }\n}\ntype B = 1\n",
        "class A 1-7/3, function A.f 3-6/5, data B 8-8/8",
    ),
    "a.tsx": ("const F = () => <b/>\n", "function F 1-1/1"),
    "A.java": (
        "class A {\n  int n = 1;\n  A() { super(); }\n  @Override\n"
        "  int f() {\n    int x = 1;\n    return x;\n  }\n}\n",
        "class A 1-9/2, data A.n 2-2/2, function A.A 3-3/3, function A.f 4-8/6",
    ),
    "a.go": (
        "package a\nconst (\n\tN = 1\n)\ntype S struct{}\nfunc (s *S[T]) F() int {\n\treturn 1\n}\n",
        "data N 3-3/3, class S 5-5/5, function S.F 6-8/7",
    ),
    "a.rs": (
        "const N: u8 = 1;\nimpl<T> Show for S<T> {\n    #[inline]\n    fn f(&self) -> u8 {\n        1\n    }\n}\n",
        "data N 1-1/1, class S 2-7/3, function S.f 3-6/5",
    ),
}


@pytest.mark.parametrize("path", SAMPLES)
def test_definitions_are_found_with_their_lines(path):
    text, expected = SAMPLES[path]
    found = (
        f"{one.kind} {one.qualified} {one.start}-{one.end}/{one.body}" for one in definitions(path, text)
    )
    assert ", ".join(found) == expected


@pytest.mark.parametrize("path", SAMPLES)
def test_an_emptied_file_differs_but_parses_and_keeps_its_declarations(path):
    text = SAMPLES[path][0]
    empty = emptied(path, text)
    assert empty != text
    assert parses(path, empty)
    names = [{one.qualified for one in definitions(path, version)} - {"A.f.g"} for version in (text, empty)]
    assert names[0] == names[1]


def test_only_the_named_functions_are_emptied():
    text = "def f():\n    return 'é'\ndef g():\n    return 2\n"
    assert emptied("a.py", text, ["g"]) == text.replace("return 2", "pass")


def test_a_constructor_still_calls_its_parent_first():
    assert "{ super(); if (true) throw" in emptied("A.java", SAMPLES["A.java"][0])


def test_an_emptied_page_has_no_scripts():
    assert emptied("a.html", '<b onclick="f()">x</b><script>f()</script>') == "<b>x</b>"


def test_an_outline_gives_lines_and_signatures():
    assert outline("a.py", SAMPLES["a.py"][0]).split("\n")[3] == "4-10:     def f( self, ):"


def test_an_unknown_language_has_no_definitions_and_always_parses():
    assert (definitions("a.rb", "def f"), parses("a.rb", "(((")) == ([], True)


@pytest.mark.parametrize(
    ("path", "text"), [("a.py", "def f():\nreturn 1\n"), ("a.js", "f(("), ("a.py", "\0")]
)
def test_broken_code_does_not_parse(path, text):
    assert not parses(path, text)


def test_comment_lines_hold_no_code():
    assert comment_lines("a.js", "// a\nf() // b\n/* c\nd */\nx = `\n// e`\n") == {1, 3, 4}


def test_deep_nesting_is_no_recursion():
    assert len(definitions("a.js", "function f() {\n" * 3000 + "}\n" * 3000)) == 3000
