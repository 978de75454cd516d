import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.manager.builds.evidence.examples import Call, arguments, calls_in
from services.manager.builds.evidence.runs import Run, runs_in
from services.manager.builds.evidence.variations import further_calls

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
        "add(1, 2) ->1 + 2 = 3",
        "add(1, 2) is (4 - 1) * 1 = 3.",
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
        "root(99) -> 9 + 9 = 18 -> 1 + 8 = 9",
        "mean([1, 2, 3]) -> 1+2+3 = 6, 6/3 = 2",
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


@pytest.mark.parametrize(
    "text",
    [
        'For the input "a\\nb\\n" it prints:\none\ntwo\n\nMore words.',
        "Input `a\\nb` gives:\n\n```text\none\ntwo\n```\nMore words.",
    ],
)
def test_output_may_stand_on_the_lines_below(text):
    assert runs_in(text) == [Run(stdin="a\nb\n", output="one\ntwo\n")]


@pytest.mark.parametrize(
    "text",
    [
        'Input "a" prints:\n- its length\n- its vowels',
        "$ python main.py\n\nEnjoy.",
        "`python main.py a` prints:\n1. lines\n2. words",
        "`python main.py -h` shows:\nshort usage message",
        "`python main.py 2` prints:\n1\n2\nUse argparse please.",
    ],
)
def test_a_run_with_no_output_shown_is_no_example(text):
    assert runs_in(text) == []


def test_lines_of_usage_are_not_run():
    text = "$ python a.py add TEXT\n$ python a.py done <n>\n$ python a.py add milk\nAdded 1"
    assert runs_in(text) == [Run(entry="a.py", args=["add", "milk"], output="Added 1")]


def test_commands_in_one_terminal_follow_each_other():
    text = "$ python a.py add\n$ python a.py list\n1\n$ rm a.json\n$ python a.py list\n0\n\nOr:\n$ python a.py\n2"
    assert [(run.output, run.follows) for run in runs_in(text)] == [
        *(("", False), ("1\n", True), ("0\n", False), ("2", False))
    ]


@seeded
@given(values, values, st.sampled_from([" == ", " -> ", " returns "]))
def test_any_values_are_read_back_as_written(argument, result, link):
    call = calls_in(f"So solve({argument!r}){link}{result!r}. More text.")[0]
    assert (arguments(call.code), ast.literal_eval(call.result)) == ([argument], result)


@seeded
@given(
    st.lists(
        st.sampled_from(
            [*"()[]{}'\"\\\n\0=1, `", "f(", ">>> ", "->", "$ python ", "input `a` prints:", "{[]:1}"]
        )
    ).map("".join)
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


@pytest.mark.parametrize(
    "text",
    [
        "add(2, 2) returns 5. It should return 4.",
        "add(2, 2) returns 5.\n\nThat is wrong. It must be 4.",
        "add(2, 2) returns 5. add(2, 2) should return 4.",
        "add(2, 2) should return 4. Today add(2, 2) returns 5.",
        "add(2, 2) should return 4, but it returns 5.",
        "When I call add(2, 2) I get 5, but I expected 4.",
        "`add(2, 2)` gives `5`; the correct answer is `4`.",
        "add(2, 2) == 5 (expected 4)",
        "add(2, 2) -> 5, should be 4",
        "add(2, 2) is 5 rather than 4",
        "add(2, 2) raises TypeError. It is supposed to return 4.",
        "Call add(2, 2)\nExpected: 4\nActual: 5",
        "add(2, 2)\n**Actual:** 5\n**Expected:**\n4",
        "Actual: add(2, 2) returns 5\nExpected: add(2, 2) returns 4",
        "## Expected\nadd(2, 2) == 4\n## Actual\nadd(2, 2) == 5",
        ">>> add(2, 2)\n5\n\nIt should be 4.",
    ],
)
def test_a_bug_report_expects_the_correction(text):
    assert calls_in(text) == [Call(code="add(2, 2)", result="4")]


@pytest.mark.parametrize(
    "text",
    [
        "add(2, 2) returns 5. That is wrong.",
        "add(2, 2) returns 5. It should return their sum.",
        "add(2, 2) returns 5. Please fix it.",
        "add(2, 2) returns 5. It should not be 5.",
        "Why is it that add(2, 2) returns 5?",
        "There is a bug. add(2, 2) returns 5.",
        "add(2, 2) returns 5\nExpected: the sum",
    ],
)
def test_a_bug_report_with_no_value_to_expect_has_no_example(text):
    assert calls_in(text) == []


@pytest.mark.parametrize(
    ("text", "results"),
    [
        ("total([1, 2]) returns 3. It should return 0 for an empty list.", ["3"]),
        ("add(1, 2) returns 3. sub(3, 1) returns 4. It should return 2.", ["3", "2"]),
        ("add(1, 2) returns 3. The result must be an int.", ["3"]),
        ("add(1, 2) returns 3. The limit should be 10.", ["3"]),
        ("add(2, 2) returns 4 instead of 5 after this change, and add(2, 2) should return 4", ["4"]),
    ],
)
def test_a_wish_about_something_else_corrects_nothing(text, results):
    assert [call.result for call in calls_in(text)] == results


@pytest.mark.parametrize(
    ("text", "outputs"),
    [
        ("`python add.py 2 2` prints `5`. It should print `4`.", ["4"]),
        ("`python add.py 2 2` prints `5` instead of `4`.", ["4"]),
        ("Currently `python add.py 2 2` prints `5`.", []),
        ("$ python add.py 2 2\n5\n\nThat is wrong.", []),
    ],
)
def test_a_report_of_a_wrong_run_expects_only_its_correction(text, outputs):
    assert [run.output for run in runs_in(text)] == outputs


@pytest.mark.parametrize(
    "text",
    ["Fix the bug in f. f(1) == 2", "Return the actual count.\n>>> f(1)\n2", "f(1) -> 2\nI want 3 functions"],
)
def test_talk_of_a_bug_does_not_undo_a_plain_example(text):
    assert calls_in(text) == [Call(code="f(1)", result="2")]
