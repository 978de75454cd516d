import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from services.manager.builds.tools.calls import calls_in
from shared.models.chat import Completion, ToolCall

ARGUMENTS = {"path": "a.py", "content": 'x = {"name": "run", "arguments": {}}\n```python\n'}
CALL = json.dumps({"name": "write_file", "arguments": ARGUMENTS})
TAGGED = "<function=write_file>\n<parameter=path>a.py</parameter>\n<parameter=content>\n  x\n</parameter></function>"
JSON = st.recursive(
    st.none() | st.integers() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["path", "content"]), inner),
    max_leaves=4,
)


def calls(text, **more):
    found = calls_in(Completion(text=text, model="m", **more), ["write_file", "run"])
    return [(call.name, call.arguments) for call in found]


@pytest.mark.parametrize("form", ["{0}\n{0}", "```json\n[{0}, {0}]\n```", "<tool_call>{0}</tool_call> {0}"])
def test_json_in_the_text_is_a_call(form):
    assert calls(form.format(CALL)) == [("write_file", ARGUMENTS)] * 2


def test_tags_in_the_text_are_a_call():
    assert calls(f"I will write it.\n{TAGGED}") == [("write_file", {"path": "a.py", "content": "  x"})]


def test_slightly_broken_json_is_repaired():
    assert calls("{'name': 'run', 'arguments': {'input': 'a',}}") == [("run", {"input": "a"})]


def test_a_native_call_is_not_run_again_for_its_echo_in_the_text():
    assert calls(CALL, tool_calls=[ToolCall(name="other")]) == [("other", {})]


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "other", "arguments": {}}',
        '{"name": "run", "version": "1"}',
        f"a.py\n```python\nx = {CALL}\n```",
        f"call.json\n```json\n{CALL}\n```",
        f"a.md\n<<<<<<< SEARCH\n=======\n{TAGGED}\n>>>>>>> REPLACE",
    ],
)
def test_neither_a_tool_that_was_not_offered_nor_a_files_text_is_a_call(text):
    assert calls(text) == []


@pytest.mark.parametrize("call", [CALL, TAGGED])
def test_a_call_that_was_cut_off_is_never_completed(call):
    assert not any(calls(call[:end], cut_off=True) for end in range(len(call)))


@given(JSON, st.booleans())
@example({"path": "\ud800"}, False)
def test_arguments_of_any_shape_are_read_as_written_or_not_at_all(arguments, as_text):
    text = json.dumps({"name": "run", "arguments": json.dumps(arguments) if as_text else arguments})
    for _, found in calls(text):
        assert found == arguments or not found
        assert ToolCall(name="run", arguments=found).model_dump_json()
