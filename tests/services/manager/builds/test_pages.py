"""Web builds: what is found by using the page, and tests that are written under a schema."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from services.manager.builds.assignment import Assignment
from services.manager.builds.edits.replies import blocks
from services.manager.builds.environment.results import Controls
from services.manager.builds.environment.web.steps import parse_steps
from services.manager.builds.phases.page_tests import PageForm
from shared.builds import Order
from shared.models.chat import Completion
from tests.building import check, fenced, planned
from tests.scripted_ollama import chunk, last_chunk, text_of

REQUEST = 'A web page in index.html. The field #name and a "Greet" button say hello.'
PAGE = '<input id="name"><button id="go">Greet</button><p id="out"></p>\n<script>{}</script>\n'
GREETS = 'go.onclick = () => out.textContent = "Hello " + document.getElementById("name").value'


def greeting(name, **others):
    return {"inputs": {"name": name}, "clicks": ["Greet"], "expected_text": f"Hello {name}"} | others


def page(script):
    return fenced(PAGE.format(script), tag="html")


def asking(request):
    return Assignment(Order(request=request, project="a"), None, None)


def steps_in(*tests, cut=None, request=REQUEST):
    reply = Completion(text=json.dumps({"tests": tests})[:cut], model="m", cut_off=bool(cut))
    form = PageForm(Controls(fields=["#name"], buttons=["Greet"], lists={"#tone": ["Warm"]}), request, GREETS)
    text = "\n".join(line for block in blocks(form.as_steps(reply).text) for line in block.lines)
    return [test.steps for test in parse_steps(text, "a.steps")]


async def test_a_page_is_repaired_and_then_tested_on_its_real_controls(team):
    await team.needs("web")
    tests = json.dumps({"tests": [greeting("Ada"), greeting("Bo")]})
    team.says(code=[page("go.onclick = () => greet()"), page(GREETS)], tests=[tests])
    build = await team.build(REQUEST)
    assert (build["status"], check(build, "team_tests")["passed"]) == ("verified", 2)
    assert 'type "12" into "#name", click "Greet":\nReferenceError' in text_of(team.asked["code"][1])
    assert '"enum": ["Greet"]' in json.dumps(team.asked["tests"][0]["format"])
    assert 'type "Ada" in "name"\nclick "Greet"\n' in (team.folder() / "tests/index.steps").read_text()


async def test_an_error_that_the_page_already_had_is_not_held_against_a_change(team):
    await team.needs("web")
    team.folder().mkdir(parents=True)
    (team.folder() / "index.html").write_text(PAGE.format("go.onclick = () => greet()"))
    team.says(code=["```html\n<h1>Hi</h1>\n" + PAGE.format("go.onclick = () => greet()") + "```"])
    build = await team.build("Add a heading.", phase="generate")
    assert (build["status"], build["applied"]) == ("unverified", True)


async def test_a_planned_script_is_not_written_for_a_page_that_has_its_own(team):
    await team.needs("web")
    team.says(plan=[planned("index.html", "app.js")], code=[page(GREETS)])
    build = await team.build("A web page that greets.", rounds=1)
    assert len(team.asked["code"]) == 1
    assert build["nextSteps"][0]["action"] == "add_test"


async def test_a_style_sheet_comes_last_and_keeps_its_whole_rules_when_it_runs_on(team):
    await team.needs("web")
    body = '\n<button id="go">Greet</button><script src="app.js"></script>\n</body>\n</html>'
    style = [chunk("\np {\n  color: red;\n}\n\nli {\n  col"), last_chunk("length")]
    team.says(code=[body, "\ngo.onclick = () => alert(1);", style])
    build = await team.build("A web page in index.html, style.css and app.js.", phase="generate")
    assert check(build, "start")["ok"]
    assert '<link rel="stylesheet" href="style.css">' in (team.folder() / "index.html").read_text()
    assert (team.folder() / "style.css").read_text() == "p {\n  color: red;\n}\n"


def test_style_is_kept_short_only_where_the_request_says_nothing_of_looks():
    assert asking("A list, in index.html and styles.css.").is_plain
    assert not asking("A list with a dark theme.").is_plain


def test_a_repeated_test_counts_once_and_a_cut_off_one_is_dropped():
    tests = steps_in(*map(greeting, ("Ada", "Ada", "Bo", "Cyd")), cut=-8)
    assert [steps[-1].text for steps in tests] == ["Hello Ada", "Hello Bo"]


@pytest.mark.parametrize(
    ("others", "lines"),
    [
        ({"expected_text": "Greeting was sent"}, []),
        ({"expected_text": "Good day, Ada"}, ['click "Greet"', 'see "Good day, Ada"']),
        ({"expected_text": ""}, []),
        ({"expected_text": "", "clicks": ["Greet", "Undo"]}, ['click "Undo"', 'not see "Ada"']),
        ({"expected_text": 3, "clicks": []}, ['press "Enter"', 'see "3"']),
        (
            {"inputs": {"tone": "Warm"}, "clicks": [], "expected_text": "Hi"},
            ['select "Warm" in "tone"', 'see "Hi"'],
        ),
    ],
)
def test_a_form_becomes_steps_unless_it_expects_what_nobody_asked_for(others, lines):
    tests = steps_in(greeting("Ada", **others), request='It says "Good day".')
    assert [step.source for steps in tests for step in steps[-2:]] == lines


@pytest.mark.parametrize("request_", ["Do not use localStorage.", "It resets after a reload."])
def test_no_reload_is_tested_where_nothing_must_last(request_):
    [steps] = steps_in(greeting("Ada"), request=request_)
    assert [step.action for step in steps] == ["type", "click", "see"]


def test_what_must_outlast_a_reload_is_looked_for_after_one():
    [steps] = steps_in(greeting("Ada"), request="The greeting is still there after a reload.")
    assert [step.source for step in steps[-2:]] == ["reload", 'see "Hello Ada"']


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=["C"]) | st.sampled_from("\n\"'`@\\#()"), max_size=20))
def test_any_text_stays_the_text_of_one_step(text):
    [steps] = steps_in(greeting(f"A{text}"))
    assert [step.action for step in steps] == ["type", "click", "see"]
    assert steps[0].text == " ".join(f"A{text}".split())
