import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.manager.builds.environment.reports import READERS, Report
from services.manager.builds.environment.wording import MESSAGE_CHARACTERS, tidy
from services.manager.builds.repository.history import History
from services.manager.builds.repository.tree import Tree
from shared.text import printable

TREE = Tree(History(Path("absent")), "", {}, {"a.js": b"one\ntwo", "src/lib.rs": b""})
PIECES = [
    *("     Running unittests src/lib.rs (t/a-1)", "   Doc-tests a", "running 1 test", "test a ... FAILED"),
    *('{"Action": "fail", "Package": "a"}', '{"Action": "run", "Package": "a", "Test": "T"}', "[]", "{}"),
    *('{"testResults": [{}]}', '{"id": "a", "status": "started"}', "<testsuite>", "<a/>", "<testsuite/>"),
    *("    at f (a.js:0:1)", "    at a.js:99", '  File "a.js", line 2', "\x1b[31m"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=20), max_size=6).map("\n".join)


@pytest.mark.parametrize("kind", READERS)
@given(text=texts)
def test_no_damaged_report_is_a_pass(kind, text):
    cases = READERS[kind](Report(TREE, [text], text, "cut short"))
    assert all(case.status == "failed" for case in cases or ())


@given(
    st.dictionaries(
        st.from_regex(r"Test[A-Z]{1,3}", fullmatch=True), st.sampled_from(["pass", "fail", "skip", "run"])
    )
)
def test_a_go_test_passes_only_if_it_said_so(ends):
    events = [
        {"Action": action, "Package": "a", "Test": name}
        for name, end in ends.items()
        for action in ("run", end)
    ]
    cases = READERS["go"](Report(TREE, [], "\n".join(map(json.dumps, events)), "cut short")) or []
    statuses = {"pass": "passed", "skip": "skipped"}
    assert {case.name: case.status for case in cases} == {
        name: statuses.get(end, "failed") for name, end in ends.items()
    }


def test_a_go_subtest_has_the_panic_that_its_parent_printed():
    events = [("fail", "TestA/b", ""), ("output", "TestA", "panic: no"), ("fail", "TestA", "")]
    lines = (json.dumps({"Action": a, "Package": "p", "Test": t, "Output": o}) for a, t, o in events)
    cases = READERS["go"](Report(TREE, [], "\n".join(lines), ""))
    assert [case.message for case in cases] == ["panic: no"] * 2


@given(texts)
def test_any_message_comes_out_short_and_inert(text):
    message = tidy(text * 50, TREE, Path("/scratch/project"))
    assert len(message) < MESSAGE_CHARACTERS + 10
    assert message == printable(message)


def test_only_the_repositorys_frames_are_kept():
    stack = "Error: no\nf(1)\n    at f (file:///s/project/a.js:2:1)\n    at g (/else/a.js:1:1)\n    at h (<anonymous>)"
    assert tidy(stack, TREE, Path("/s/project")) == "Error: no\nf(1)\na.js:2: two"
