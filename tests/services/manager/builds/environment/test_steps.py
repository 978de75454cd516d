import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.manager.builds.environment.inside.visitor import shows
from services.manager.builds.environment.web.markup import Markup
from services.manager.builds.environment.web.steps import GUIDE, parse_steps

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('type "milk" into "#note"', {"action": "type", "text": "milk", "target": "#note"}),
        ("1. Enter 'milk' in the 'Note' field.", {"action": "type", "text": "milk", "target": "Note"}),
        ("- fill “Note” with “it's”", {"action": "type", "text": "it's", "target": "Note"}),
        ('Click on the "Add" button', {"action": "click", "target": "Add"}),
        ("type oat milk into #note", {"action": "type", "text": "oat milk", "target": "#note"}),
        ('click "Add" (the only button)', {"action": "click", "target": "Add"}),
        ('see "a (b) in c"  # a remark', {"action": "see", "text": "a (b) in c"}),
        ("click Sign in", {"action": "click", "target": "Sign in"}),
        ("click Add note", {"action": "click", "target": "Add note"}),
        ('click "Delete" next to "milk"', {"action": "click", "target": "Delete", "within": "milk"}),
        ('Then I should not see "a@b"', {"action": "not see", "text": "a@b"}),
        ("don't see 'milk'", {"action": "not see", "text": "milk"}),
        ('see "" in "#note"', {"action": "see", "target": "#note"}),
        ('count 2 "li"', {"action": "count", "number": 2, "target": "li"}),
        ("Refresh the page", {"action": "reload"}),
        ("wait 0.5 seconds", {"action": "wait", "number": 0.5}),
    ],
)
def test_steps_are_read_in_the_ways_that_people_write_them(line, expected):
    [step] = parse_steps(line, "file")[0].steps
    assert step.model_dump(exclude={"line", "source"}, exclude_defaults=True) == expected


@pytest.mark.parametrize(
    "line", ["dance", 'see "a" or "b"', 'see "open', "wait 99", 'click "a" in @', "x" * 9999]
)
def test_what_is_not_a_step_is_named_by_its_line(line):
    assert parse_steps(f"# note\n\n{line}", "file")[0].problem.startswith("line 3: ")


def test_headings_start_scenarios():
    scenarios = parse_steps('\ufeffsee "a"\r\nTest 1: adds\r\nreload\r\ntest "deletes"\r\nsee ""', "file")
    assert [(s.name, s.checks_something) for s in scenarios] == [
        ("file", True),
        ("adds", False),
        ("deletes", False),
    ]


def test_the_guide_holds_only_real_steps():
    [scenario] = parse_steps(GUIDE, "file")
    assert (scenario.problem, len(scenario.steps)) == ("", GUIDE.count("\n"))


@seeded
@given(st.text(st.characters(exclude_categories=["C", "Zl", "Zp"]), max_size=50))
def test_any_quoted_text_is_typed_as_written(text):
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    assert parse_steps(f'type "{escaped}" into "x"', "file")[0].steps[0].text == text


@seeded
@given(st.lists(st.sampled_from([*GUIDE.split(), *"\"'`\\@\n ", "wait"])).map(" ".join))
def test_no_line_is_dropped_without_a_word(text):
    scenarios = parse_steps(text, "file")
    lines = [line for line in text.splitlines() if line.strip() and not line.strip().startswith("test")]
    assert any(s.problem for s in scenarios) or sum(len(s.steps) for s in scenarios) == len(lines)


@seeded
@given(st.lists(st.sampled_from(["<script>", "</script>", "<![", "<link href=//[", "&#", ">", "\n", "x"])))
def test_any_markup_can_be_read(parts):
    html = "".join(parts)
    assert all(code.lstrip("\n") in html for code, _ in Markup("index.html", html).scripts)


@pytest.mark.parametrize(
    ("shown", "wanted", "seen"),
    [
        ("Buy  MILK\nnow", "buy milk", True),
        ("milkDelete", "milk", True),
        ("Total: $5.00", "5", True),
        ("Count: 1.", "1", True),
        ("Incomplete", "complete", False),
        ("10", "1", False),
        ("1.5", "1", False),
        ("Count: -1", "1", False),
        ("x", "", False),
    ],
)
def test_text_is_seen_as_whole_words_and_numbers(shown, wanted, seen):
    assert shows(shown, wanted) == seen
