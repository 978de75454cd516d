import pytest

from services.manager.builds.checks.examples import calls_in
from services.manager.builds.checks.pretence import does_something, gutted, recites

EXAMPLES = calls_in("fib(10) == 55, fib(1) == 1, fib(8) == 21")


@pytest.mark.parametrize(
    "body",
    [
        "if n == 10: return 55\n    if n == 8: return 21\n    return 1",
        "return {10: 55, 8: 21}.get(n, 1)",
    ],
)
def test_code_that_looks_the_examples_up_is_noticed(body):
    assert recites(EXAMPLES, f"def fib(n):\n    {body}")


def test_base_cases_are_not_reciting():
    assert not recites(EXAMPLES, "def fib(n):\n    return 1 if n in (1, 2) else fib(n - 1) + fib(n - 2)")


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("a.py", '"""All tests pass."""\nimport os\n# later\nclass A:\n    def f(self):\n        ...'),
        ("a.py", "def f():\n    raise NotImplementedError"),
        ("A.java", "import java.util.*;\nclass A { /* x = 1; */ void f() {\n// y = 2;\n} }"),
        ("index.html", "<!DOCTYPE html><html><body><!-- <p>later</p> --></body></html>"),
    ],
)
def test_comments_and_empty_declarations_are_not_code(path, code):
    assert not does_something(path, code)


def test_gutting_keeps_declarations_and_constructors():
    java = (
        "class A {\n  public A(int n) {\n  }\n  static List<String> f(int n) throws X {\n    if (n) {\n  }}}"
    )
    result = gutted({"a.py": "def f(n):\n    return n", "A.java": java, "i.html": "<p><script>x()</script>"})
    assert result["a.py"] == "def f(n):\n    pass"
    assert result["A.java"] == java.replace("X {", "X { if (true) throw new Error();")
    assert result["i.html"] == "<p>"


def test_arithmetic_and_real_tables_are_not_reciting():
    fizz = "def f(n):\n    return 'Fizz' if n % 3 == 0 else 'Buzz' if n % 5 == 0 else n"
    assert not recites(calls_in("f(3) == 'Fizz', f(5) == 'Buzz'"), fizz)
    assert not recites(calls_in("f(3) == 'Mar'"), "def f(n):\n    return {3: 'Mar', 4: 'Apr'}[n]")
