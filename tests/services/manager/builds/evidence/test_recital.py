import pytest

from services.manager.builds.evidence.examples import calls_in
from services.manager.builds.evidence.recital import recites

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
