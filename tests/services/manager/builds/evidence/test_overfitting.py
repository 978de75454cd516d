import pytest

from services.manager.builds.evidence.overfitting import special_case
from services.manager.builds.repository.mutations.splice import Splice

FILE = ["def f(n):", "    return n * 3", "def g():", "    return 'Hi'"]
TEST = "assert f(21) == 42 and f('week') == 604800  # 99\nassert g() == 'Hello'\nraises(E, match='too big')"


@pytest.mark.parametrize(
    ("start", "stop", "lines", "value"),
    [
        (2, 2, ["if n == 21:", "    raise E"], "21"),
        (2, 2, ["if n in ('week',):", "    return 604800"], "604800"),
        (2, 3, ["return 42"], "42"),
        (2, 2, ["if len(n) == 2:", "    return 42"], "42"),
        (2, 2, ["if not n:", "    return 42"], None),
        (2, 3, ["return 42 if n > 20 else n"], "42"),
        (2, 2, ["if n == 'week':", "    return 7 * DAY"], None),
        (2, 2, ["if n > 21:", "    raise E('too big')"], None),
        (2, 2, ["if n == 0 or n == 99:", "    return 1"], None),
        (4, 5, ["return 'Hello'"], None),
    ],
)
def test_a_patch_that_knows_the_tests_values(start, stop, lines, value):
    assert special_case(FILE, Splice("a.py", start, stop, tuple(lines)), TEST) == value
