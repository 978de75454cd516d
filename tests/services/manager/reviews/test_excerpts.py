from hypothesis import given, settings
from hypothesis import strategies as st

from services.manager.reviews.excerpts import excerpts_of

LINES = st.lists(st.sampled_from(["def f():", "    a = 1", "    return a", "", "b = 2"]), max_size=30)


def test_a_short_function_is_shown_whole_and_a_long_one_by_its_header():
    steps = "".join(f"    a += {n}\n" for n in range(80))
    old = f'def short(n):\n    """At least 0."""\n{"    n += 1\n" * 6}    return max(n, 0)\n\n\ndef long(a):\n{steps}'
    new = old.replace("max(n, 0)", "n").replace("a += 70", "a -= 70")
    [excerpt] = excerpts_of("sums.py", old, new, 1000)
    assert all(text in excerpt.after for text in ("At least 0.", "9     return n", "def long(a):", "a += 69"))
    assert ("a += 30" in excerpt.after, "max(n, 0)" in excerpt.after, excerpt.nearest(80)) == (
        False,
        False,
        83,
    )
    assert excerpt.before.startswith(
        "sums.py before\n```python\n...\n" + "    n += 1\n" * 4 + "    return max(n, 0)"
    )


@settings(max_examples=60)
@given(LINES, LINES, st.integers(1, 200))
def test_every_changed_line_is_in_one_excerpt_under_its_own_number(old, new, tokens):
    excerpts = excerpts_of(
        "any.py", *("".join(f"{line}\n" for line in lines) for lines in (old, new)), tokens
    )
    added, removed = ([row for one in excerpts for row in one.rows if row.mark == mark] for mark in "+-")
    assert all(new[row.line - 1] == row.text for row in added)
    kept = [line for number, line in enumerate(new, 1) if number not in {row.line for row in added}]
    assert sorted(old) == sorted([*kept, *(row.text for row in removed)])
    assert all(1 <= line <= max(len(new), 1) for one in excerpts for line in one.lines)
