"""Ways in which small models go astray in a build."""

import json
import re
from pathlib import Path

from services.manager.builds import briefing
from services.manager.builds.evidence.examples import calls_in
from services.manager.builds.evidence.runs import runs_in
from shared.datafiles import read_toml
from tests.building import RIGHT, check, fenced, planned
from tests.scripted_ollama import chunk

REQUEST = "Write two modules: double(n) in twice.py, and main.py."
FILES = [fenced(RIGHT), fenced("from twice import double\n\nprint(double(2))\n")]


def test_no_prompt_holds_an_example_that_a_model_could_build_instead():
    prompts = read_toml(Path(briefing.__file__).with_name("prompts.toml"))
    for text in (*prompts["system"].values(), *prompts["tasks"].values()):
        text = re.sub(r"\{[{%].*?[%}]\}", "", text)
        assert not any(
            (calls_in(text), runs_in(text), re.search(r"\w\.(?:py|java|html|js)\b", text), "```" in text)
        ), text
        assert set(re.findall(r'": \[?"([^"]*)"', text)) <= {"", "TOOL"}, text


async def test_an_unclear_review_is_asked_for_once_more_and_is_never_approval(team):
    team.says(plan=[planned("twice.py", "main.py")], code=FILES, review=["maybe"])
    build = await team.build(REQUEST, rounds=1)
    assert len(team.asked["review"]) == 2
    assert "only APPROVED or CHANGES NEEDED" in team.asked["review"][1]["messages"][-1]["content"]
    assert "review" not in [one["kind"] for one in build["checks"]]


async def test_a_reviewer_cannot_use_a_tool_that_it_was_not_offered(team):
    write = json.dumps({"name": "write_file", "arguments": {"path": "twice.py", "content": "x = 1"}})
    team.says(plan=[planned("twice.py", "main.py")], code=FILES, review=[write, "Approved."])
    assert check(await team.build(REQUEST, rounds=1), "review")["ok"]
    assert (team.folder() / "twice.py").read_text() == RIGHT


async def test_a_reply_that_repeats_slowly_for_ever_is_stopped_by_the_time_limit(team):
    team.says(code=[[chunk("again "), 0.2] * 900])
    build = await team.build(maxSeconds=1)
    assert (build["status"], "limit on time" in build["error"]) == ("failed", True)
