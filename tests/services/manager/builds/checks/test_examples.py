import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.manager.builds.checks.examples import Call, Run, arguments, calls_in, runs_in
from services.manager.builds.checks.variations import further_calls

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "text",
    [
        ">>> add(1, 2)\n3",
        '    >>> add(1, 2)\r\n    3\r\n    """',
        ">>> add(1, 2) == 3",
        "assert add(1,2) == 3",
        "add(1, 2) -> 3",
        "add(1, 2) => 3",
        "add(1, 2) ==> 3",
        "add(1, 2) \u279e 3",
        "add(1, 2) = 3",
        "add(1, 2)  # 3",
        "add(1, 2)  # returns 3",
        "add(1, 2)\n# => 3",
        "For example, `add(1, 2)` should return `3`.",
        "add(1, 2) is 3, and so on",
        "- **add(1, 2)** gives 3",
        "add(\n  1,\n  2\n) == 3",
    ],
)
def test_an_example_is_found_however_it_is_written(text):
    assert calls_in(text) == [Call(code="add(1, 2)", result="3")]


@pytest.mark.parametrize(
    "text",
    [
        "add(a, b) returns 3",
        "def add(a: int) -> None:",
        "pop() returns None when empty",
        "add(1, 2) should not return 4",
        "add(1, 2) = 1 + 2",
        "add(999, 1) returns 1,000",
        "add(1, 2) returns their sum",
        "steps([1, 2, ...]) == 3",
        "Note that len('ab') == 2",
        '>>> reset(1)\n"""',
    ],
)
def test_what_only_resembles_an_example_is_left_out(text):
    assert calls_in(text) == []


def test_errors_truth_and_other_languages_spellings_are_understood():
    assert calls_in("div(1, 0) raises a ValueError. even(2) returns true.\nassert not even(3)") == [
        Call(code="div(1, 0)", raises="ValueError"),
        Call(code="even(2)", result="True"),
        Call(code="bool(even(3))", result="False"),
    ]


def test_a_session_keeps_the_lines_that_prepare_an_example():
    session = ">>> s = Stack()\n>>> s.push(4)\n>>> s.pop()\n4\n>>> s.pop()\nTraceback (most recent):\n...\nIndexError"
    assert [(call.code, call.result or call.raises) for call in calls_in(session)] == [
        ("s = Stack()", None),
        ("s.push(4)", None),
        ("s.pop()", "4"),
        ("s.pop()", "IndexError"),
    ]


def test_examples_of_whole_runs_are_found():
    text = '$ python add.py 1 "2 3"\n6\n\n`echo "a b" | java Main` prints `2`. Input `x` prints `y`.'
    assert runs_in(text) == [
        Run(entry="add.py", args=["1", "2 3"], output="6\n"),
        Run(entry="Main", stdin="a b\n", output="2"),
        Run(stdin="x\n", output="y"),
    ]


@seeded
@given(values, values, st.sampled_from([" == ", " -> ", " returns "]))
def test_any_values_are_read_back_as_written(argument, result, link):
    call = calls_in(f"So solve({argument!r}){link}{result!r}. More text.")[0]
    assert (arguments(call.code), ast.literal_eval(call.result)) == ([argument], result)


@seeded
@given(
    st.lists(st.sampled_from([*"()[]{}'\"\\\n\0=1, `", "f(", ">>> ", "->", "$ python ", "{[]:1}"])).map(
        "".join
    )
)
def test_whatever_is_found_in_noise_is_a_value(text):
    runs_in(text)
    assert all(repr(ast.literal_eval(call.result)) for call in calls_in(text) if call.result)


def test_further_inputs_are_new_and_stay_near_the_examples():
    examples = calls_in("f('ab ba', 3, [1, 2]) == 1")
    further = [arguments(call.code) for call in further_calls(examples)]
    assert len(further) > 20
    assert ["ab ba", 3, [1, 2]] not in further
    assert all(set(text.split()) <= {"ab", "ba"} and n > 0 and items for text, n, items in further)


@pytest.mark.parametrize(
    ("text", "results"),
    [
        ("add(2, 2) returns 5 but should return 4", ["4"]),
        ("add(2, 2) gives 5 instead of 4.", ["4"]),
        ("average([]) raises ZeroDivisionError; make it return 0", ["0"]),
        ("Currently add(2, 2) returns 5.", []),
        ("deal(5) returns 5 cards, and roll(6) returns 1 to 6", []),
    ],
)
def test_neither_a_bug_report_nor_a_description_is_an_example(text, results):
    assert [call.result for call in calls_in(text)] == results
