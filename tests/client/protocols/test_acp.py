"""`homecrew acp` in a process of its own, through the SDK's client."""

import asyncio
import os
from pathlib import Path

import acp
import pytest
import pytest_asyncio
from acp.schema import AllowedOutcome, ImageContentBlock, ResourceContentBlock, TextContentBlock
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from client.protocols.acp import markdown
from client.protocols.acp.prompts import read_prompt
from tests.building import RIGHT, USER_TEST, WRONG, fenced, repository
from tests.crew import HOMECREW, RUDE, on_module_crew, until
from tests.scripted_ollama import chunk, natively, text_of

FILES = {"twice.py": WRONG, "tests/test_twice.py": USER_TEST}


class Editor:
    def __init__(self):
        self.updates, self.asked, self.answers = [], [], []
        self.agent = self.session = None

    async def open(self, folder):
        self.updates, self.asked = [], []
        self.session = (await self.agent.new_session(cwd=str(folder), mcp_servers=[])).session_id
        await until(lambda: self.seen("available_commands_update"))

    async def types(self, text, *more):
        return (await self.agent.prompt(self.session, [TextContentBlock(text=text), *more])).stop_reason

    def seen(self, kind):
        return [update for update in self.updates if update.session_update == kind]

    @property
    def said(self):
        return "".join(update.content.text for update in self.seen("agent_message_chunk"))

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(tool_call)
        kind = self.answers.pop(0)
        chosen = next(option.option_id for option in options if option.kind == kind)
        return acp.RequestPermissionResponse(outcome=AllowedOutcome(option_id=chosen))


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def editor(module_crew):
    editor, environ = Editor(), dict(os.environ) | module_crew.environ
    async with acp.spawn_agent_process(editor, str(HOMECREW), "acp", env=environ, cwd=module_crew.home) as (
        editor.agent,
        process,
    ):
        assert (await editor.agent.initialize(acp.PROTOCOL_VERSION)).agent_info.name == "homecrew"
        yield editor
    assert process.returncode == 0


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "shop", FILES)


@on_module_crew
async def test_a_fix_is_planned_shown_applied_with_permission_and_undone(module_team, editor, repo):
    module_team.says(code=[fenced(RIGHT)])
    await editor.open(repo)
    editor.answers = ["allow_once"]
    assert await editor.types("/fix") == "end_turn"
    [diff] = editor.asked[0].content
    assert (diff.path, diff.old_text, diff.new_text) == (str(repo / "twice.py"), WRONG, RIGHT)
    assert (editor.said.startswith("**Verified.**"), (repo / "twice.py").read_text()) == (True, RIGHT)
    first, *_, last = editor.seen("plan")
    assert [entry.status for entry in first.entries] == ["in_progress", "pending", "pending", "pending"]
    assert (last.entries[-1].content, {entry.status for entry in last.entries}) == ("Apply it", {"completed"})
    steps = editor.seen("tool_call")
    assert any(step.title.startswith("CodeCrafter: ") for step in steps)
    ended = {update.tool_call_id for update in editor.seen("tool_call_update")}
    assert all(step.tool_call_id in ended or step.status == "completed" for step in steps)

    await editor.types("/undo")
    assert (repo / "twice.py").read_text() == WRONG


@on_module_crew
async def test_the_builds_questions_are_asked_and_a_rejected_change_touches_nothing(
    module_team, editor, repo
):
    write = ("write_file", {"path": "twice.py", "content": RIGHT})
    module_team.says(
        code=[natively(("install", {"package": "left-pad-py"})), natively(write, ("finish", {}))],
        review=["LGTM"],
    )
    (repo / "tests/test_twice.py").unlink()
    await editor.open(repo)
    editor.answers = ["reject_once", "reject_once"]
    await editor.types(
        "Make double(21) == 42 in", ResourceContentBlock(name="twice.py", uri=(repo / "twice.py").as_uri())
    )
    assert "Make double(21) == 42 in twice.py" in text_of(module_team.asked["code"][0])
    assert (editor.asked[0].title, editor.asked[1].kind) == ("Fetch the package left-pad-py?", "edit")
    assert ("homecrew builds apply" in editor.said, (repo / "twice.py").read_text()) == (True, WRONG)


@on_module_crew
async def test_cancel_stops_the_build_and_the_session_goes_on(module_team, editor, repo):
    module_team.says(code=[[chunk("Let me"), 60]])
    await editor.open(repo)
    turn = asyncio.create_task(editor.types("/fix"))
    await until(lambda: module_team.asked["code"])
    await editor.agent.cancel(editor.session)
    assert await turn == "cancelled"
    assert (await module_team.crew.get("/builds")).json()[0]["status"] == "cancelled"

    assert await editor.types(RUDE) == "refusal"
    await editor.types("/ask Why?")
    await editor.types("/review")
    assert "That sounds fine.\n\n**There is no change to review." in editor.said
    picture = ImageContentBlock(data="", mime_type="image/png")
    for prompt, cause in [
        (["/dance"], "/fix, /review"),
        ([" "], "Say what"),
        (["Look", picture], "text only"),
    ]:
        with pytest.raises(acp.RequestError, match=cause):
            await editor.types(*prompt)


def test_a_selection_becomes_a_file_and_its_lines():
    link = ResourceContentBlock(name="a", uri="file:///my%20shop/src/a.py?symbol=f#L3:9")
    blocks = [TextContentBlock(text="/Fix See"), link, TextContentBlock(text=", please")]
    assert read_prompt(blocks, Path("/my shop")) == ("fix", "See src/a.py (lines 3 to 9), please")


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from(["![a](b)", "<img>", "`", "```", "\n", "\\", "*a*", " _a_", "x"]), min_size=1
    ).map("".join)
)
def test_text_from_a_model_is_never_markup(text):
    page = MarkdownIt().render(
        "\n\n".join([markdown.escaped(text), markdown.code(f"x{text}"), markdown.fenced(text)])
    )
    assert not any(tag in page for tag in ("<img", "<a ", "<em"))
