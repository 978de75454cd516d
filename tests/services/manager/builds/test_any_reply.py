"""What holds of every reply and every write, whatever a model says."""

import json

from hypothesis import example, given
from hypothesis import strategies as st

from services.manager.builds.assignment import Assignment
from services.manager.builds.edits import refusal
from services.manager.builds.imports import with_imports
from services.manager.builds.replies import read, verdict
from services.manager.builds.toolchains.choice import toolchains
from shared.builds import Order
from shared.models.chat import Completion
from shared.settings import Settings


def made_of(*pieces, size=20):
    return st.lists(st.sampled_from(pieces), max_size=size).map("".join)


NOISE = made_of(
    *(
        "```",
        "~~~",
        "\n",
        "\r\n",
        " ",
        "python",
        "java",
        "a.py",
        "../",
        "**",
        "# ",
        "x = 1",
        "class A {}",
        "def f():",
    ),
    *(
        '{"name": ',
        '"run"',
        '"arguments": ',
        "{}",
        "[1]",
        "null",
        '"\\ud800"',
        ", ",
        "}",
        "<tool_call>",
        "\0",
    ),
)
CODE = made_of("x = 1\n", "    y = '```'\n", "\n", "# é\u2028\n", 'z = {"name": "run"}\n').map(
    lambda middle: f"a = 0\n{middle}b = 0\n"
)
PROJECT = st.dictionaries(st.sampled_from(["a.py", "b.py", "pkg/c.py"]), CODE, min_size=1)
PATHS = made_of(
    "..", "/", "\\", ".git", "a", "A", ".py", "test_", "conftest", "tests", "~", "C:", "\n", size=6
)
JSON = st.recursive(
    st.none() | st.integers() | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["path", "content"]), inner),
    max_leaves=4,
)


def reading(text, expected=None, *, cut_off=False):
    return read(Completion(text=text, model="m", cut_off=cut_off), (), expected)


def written(files, fence="```", ending="\n"):
    blocks = (f"Now **{path}**:\n{fence}python\n{code}{fence}\n" for path, code in files.items())
    return "".join(blocks).replace("\n", ending)


def refused(path, content, base):
    order = Order(request="Add a function.", project="app")
    work = Assignment(order, toolchains(Settings())["python"], base, frozenset({"test_a.py"}))
    return refusal(work, base, path, content, None)


@given(NOISE, st.sampled_from([None, "a.py", "A.java", "index.html"]), st.booleans())
def test_nothing_is_read_that_the_model_did_not_write(text, expected, cut_off):
    for code in reading(text, expected, cut_off=cut_off).files.values():
        assert code.strip()
        assert all(word in text for word in code.split())


@given(PROJECT, st.sampled_from(["```", "````", "~~~"]), st.sampled_from(["\n", "\r\n"]))
def test_several_files_come_back_as_they_were_written(files, fence, ending):
    assert reading(written(files, fence, ending)).files == files


@given(PROJECT, st.data())
def test_wherever_a_reply_is_cut_off_no_part_of_a_file_is_kept(files, data):
    text = written(files)
    found = reading(text[: data.draw(st.integers(0, len(text)))], "a.py", cut_off=True).files
    assert found.items() <= files.items()


@given(JSON, JSON, st.booleans())
@example("run", {"path": "\ud800"}, False)
def test_a_call_of_any_shape_is_read_as_written_or_not_at_all(name, arguments, as_text):
    text = json.dumps({"name": name, "arguments": json.dumps(arguments) if as_text else arguments})
    for call in reading(text).calls:
        assert call.name == name
        assert call.arguments == arguments or not call.arguments
        assert call.model_dump_json()


@given(st.sampled_from(["Rejected", "CHANGES NEEDED", "not approved", "needs_changes"]), NOISE, st.booleans())
def test_a_review_that_opens_by_objecting_is_never_approval(objection, middle, ends_kindly):
    assert verdict(f"{objection}. {middle}" + "\nLGTM" * ends_kindly) is False


@given(NOISE)
def test_a_review_without_a_verdict_has_none(text):
    assert verdict(text) is None


@given(PATHS)
def test_an_accepted_write_is_inside_the_project_and_no_test(path):
    if refused(path, "x = 1\n", {"test_a.py": "def test(): ..."}) is None:
        assert all(part[:1].isalnum() for part in path.split("/"))
        assert path.lower().rpartition("/")[2] not in ("test_a.py", "conftest.py")


@given(st.sets(st.sampled_from("fghk")), st.sets(st.sampled_from("fghk")))
def test_a_rewrite_is_refused_exactly_when_it_loses_a_function(before, after):
    old, new = ("".join(f"def {name}():\n    pass\n" for name in sorted(names)) for names in (before, after))
    assert (refused("a.py", new, {"a.py": old}) is None) == (before <= after)


@given(
    NOISE, st.sampled_from(["", "\nprint(math.pi)", "\nList<String> a;"]), st.sampled_from(["a.py", "A.java"])
)
def test_adding_imports_keeps_every_line(code, use, path):
    lines = iter(with_imports(path, code + use, ()).splitlines())
    assert all(line in lines for line in (code + use).splitlines() if line.strip())
