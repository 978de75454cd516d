import pytest

from services.manager.builds.repository.imports import with_imports


def test_forgotten_python_imports_go_under_the_docstring():
    code = '"""About."""\ndef f(n: List):\n    return math.sqrt(n)\n'
    assert with_imports("a.py", code, []).startswith(
        '"""About."""\nimport math\nfrom typing import List\ndef'
    )


def test_forgotten_python_imports_go_under_those_from_the_future():
    code = "from __future__ import annotations\nx = math.pi\n"
    assert with_imports("a.py", code, []).split("\n")[1] == "import math"


def test_forgotten_java_imports_go_under_the_package():
    code = "package p;\nclass A { List<Map<A, A>> a = new ArrayList<>(); }"
    expected = "package p;\nimport java.util.ArrayList;\nimport java.util.List;\nclass"
    assert with_imports("p/A.java", code, ["p/Map.java"]).startswith(expected)


def test_a_java_class_that_only_qualifies_a_name_is_imported():
    assert with_imports("A.java", "class A { Map.Entry<A, A> a; }", []).startswith("import java.util.Map;")


@pytest.mark.parametrize(
    "code",
    ["def f(string):\n    return string.lower()\n", "import os.path\nos.sep\n", "queue.add(1)\n", "def (\n"],
)
def test_names_that_mean_something_else_are_left_alone(code):
    assert with_imports("a.py", code, ["queue.py"]) == code


def test_only_what_is_newly_missing_is_added():
    earlier = "x = os.sep\n"
    assert (
        with_imports("a.py", f"{earlier}y = math.pi\n", [], earlier) == f"import math\n{earlier}y = math.pi\n"
    )


def test_imports_go_under_the_shebang_and_the_other_imports():
    head = "#!/usr/bin/env python\nimport os\n"
    assert with_imports("a.py", f"{head}\nprint(math.pi)\n", []) == f"{head}import math\n\nprint(math.pi)\n"
