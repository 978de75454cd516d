import socket

import pytest

from services.manager.builds.environment.environment import Environments
from services.manager.builds.environment.results import Controls
from services.manager.builds.environment.toolchain import TOOLCHAINS
from shared.settings import Settings

NOTES = {
    "index.html": """<link rel="stylesheet" href="style.css"><h1>Add a note</h1>
        <form><label>Note <input id="note" placeholder="What's next?"></label><button>Add</button></form>
        <select id="show"><option value="all">All</option><option value="open">Still open</option></select>
        <ul></ul><script type="module" src="js/app.js"></script>""",
    "style.css": "li { color: green }",
    "js/store.js": "export const notes = JSON.parse(localStorage.notes ?? '[]');",
    "js/app.js": """import { notes } from "./store.js";
        const $ = selector => document.querySelector(selector);
        function draw() {
            localStorage.notes = JSON.stringify(notes);
            $("ul").replaceChildren(...notes.filter(n => $("#show").value == "all" || !n.done).map(n => {
                const row = document.createElement("li");
                row.innerHTML = `<input type=checkbox>${n.text}<button>Delete</button>`;
                row.firstChild.checked = n.done;
                row.firstChild.onchange = () => { n.done = !n.done; draw(); };
                row.lastChild.onclick = event => {
                    if (event.isTrusted && confirm("Sure?")) notes.splice(notes.indexOf(n), 1);
                    draw();
                };
                return row;
            }));
        }
        $("form").onsubmit = event => {
            event.preventDefault();
            if (!$("#note").value) return alert("Write something");
            notes.push({ id: crypto.randomUUID(), text: $("#note").value });
            $("#note").value = "";
            draw();
        };
        $("#show").onchange = draw;
        draw();""",
}
STEPS = """
test: notes are added, completed and deleted
type "milk" into "#note"
click "Add"
type "thé" into "What's next?"
press "Enter"
type "eggs" into "Note"
click "add"
see "" in "#note"
reload
count 3 "li"
see "milk"
click "Delete" in "thé"
not see "thé"
check "milk"
select "Still open" in "show"
not see "milk" in "ul"
see "eggs" in "ul"

test: each test starts afresh
not see "eggs" in "ul"
click "Add"
see "write something"
"""


async def test_a_notes_app_is_driven_with_real_input(web, each_sandbox):
    files = NOTES | {"tests/notes.steps": STEPS}
    assert (await web.compile(files)).ok
    result = await web.test(files)
    assert result.output == "Tests: 2 found, 2 passed, 0 failed, 0 skipped."
    assert result.ok
    assert result.screenshot.startswith(b"\x89PNG")


async def test_failures_say_what_the_page_has(web):
    steps = """
        test: typing alone shows nothing
        type "milk" into "Note"
        see "milk"
        test: no such button
        click "Save"
        see "x"
        test: no such row
        type "milk" into "Note"
        click "Add"
        click "Delete" in "eggs"
        not see "eggs"
        test: no check
        click "Add"
        test: no step
        dance
    """
    result = await web.test(NOTES | {"a.steps": steps})
    messages = {case.name: case.message for case in result.cases}
    assert (result.ok, result.failed) == (False, 5)
    assert 'line 4: see "milk"\nThe page shows: "Add a note' in messages["typing alone shows nothing"]
    assert messages["no such button"].endswith('It has: "Add".')
    assert 'no "Delete" in "eggs"' in messages["no such row"]
    assert "checks nothing" in messages["no check"]
    assert "not a step" in messages["no step"]


async def test_running_takes_steps_and_gives_the_pages_text(web):
    page = (
        """<input id=d><button onclick="d.value += '7'">7</button><button onclick="d.value *= 2">*</button>"""
    )
    ran = await web.start({"calc.html": page}, stdin='click "7"\nclick "*"\nsee "14"')
    assert (ran.ending, ran.stdout) == ("finished", "7*\n14")
    assert ran.screenshot


async def test_with_no_steps_every_control_is_tried(web, each_sandbox):
    ran = await web.start(NOTES)
    assert (ran.ending, "12" in ran.stdout) == ("finished", False)
    assert ran.controls == Controls(
        fields=["#note"],
        buttons=["Add", "Delete"],
        lists={"#show": ["All", "Still open"]},
        steps=ran.controls.steps,
    )


async def test_a_slip_that_shows_only_after_a_reload_is_found(web):
    page = "<button onclick='localStorage.a = 1'>Keep</button><script>if (localStorage.a) draw()</script>"
    found = (await web.start({"index.html": page})).controls
    assert found.steps == ['click "Keep"', "reload"]
    assert found.slip.startswith("ReferenceError: draw is not defined")


async def test_made_up_input_and_an_absent_server_are_not_held_against_a_page(web):
    page = """<input id=a><button onclick="new URL(a.value)">Check</button>
        <button onclick="JSON.parse(a.value).map(String)">Parse</button>
        <button onclick="/#(.)/.exec(a.value)[1]">Match</button>
        <button onclick="fetch('/api').then(got => got.json())">Load</button>
        <button onclick="location = 'https://elsewhere.invalid'">Leave</button>"""
    ran = await web.start({"index.html": page})
    assert (ran.ending, ran.controls.dead, ran.controls.slip) == ("finished", [], "")


async def test_errors_in_the_console_are_a_crash(web):
    page = "<img src=gone.png><script>\nconsole.error('bad');\nnull.x</script>"
    ran = await web.start({"index.html": page})
    assert ran.ending == "crashed"
    assert "console.error: bad" in ran.output
    assert "gone.png, which does not exist" in ran.output
    assert "TypeError: Cannot read properties of null (reading 'x') at index.html:3" in ran.output


async def test_a_page_that_hangs_never_ends(web):
    ran = await web.start({"index.html": "<script>while (true);</script>"}, seconds=1)
    assert ran.ending == "never_ends"


async def test_a_page_reaches_no_server_and_no_file(web, each_sandbox, tmp_path):
    (tmp_path / "secret").write_text("hunter2")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        place = f"127.0.0.1:{server.getsockname()[1]}"
        page = f"""<body><script>
            const show = url => fetch(url).then(got => got.text()).then(text => document.body.append(text));
            const socket = new Promise(done => new WebSocket("ws://{place}").onclose = done);
            const urls = ["http://{place}", "file://{tmp_path}/secret", "/{"..%2f" * 9}{tmp_path}/secret"];
            Promise.allSettled([socket, ...urls.map(show)]).then(() => document.body.append(" tried"));
        </script>"""
        ran = await web.start({"index.html": page}, stdin='wait 0.5\nsee "tried"')
        assert (ran.ending, ran.stdout) == ("crashed", "tried")
        with pytest.raises(BlockingIOError):
            server.accept()


async def test_compiling_finds_faults_without_a_browser(web):
    files = {
        "index.html": '<script src="gone.js"></script><script src="https://cdn.invalid/x.js"></script>\n'
        '<script type="application/json">{"a": 1}</script>\n<script>let = = 1</script>',
        "cut.html": "<script>let a",
        "module.js": "export const a = 1;\nconst b = ;",
        "fine.js": "while (true);",
        "a.steps": "dance",
    }
    result = await web.compile(files)
    assert (result.ok, result.broken) == (False, ["a.steps", "cut.html", "index.html", "module.js"])
    for fault in ("gone.js, which does not", "no network", "index.html:3: Syntax", "module.js:2: Syntax"):
        assert fault in result.output


async def test_no_page_and_no_test_are_no_pass(web):
    assert (await web.start({"app.js": ""})).ending == "no_entry"
    assert not (await web.compile({"app.js": ""})).ok
    assert not (await web.test(NOTES)).ok
    assert not (await web.test({"a.steps": 'not see "x"'})).ok


@pytest.mark.parametrize("program", ["/absent/chromium", "/bin/false"])
async def test_a_browser_that_does_not_work_is_named(program, python):
    assert "HOMECREW_CHROMIUM" in await Environments(Settings(chromium=program)).missing(TOOLCHAINS["web"])
