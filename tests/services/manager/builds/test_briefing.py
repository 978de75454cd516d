import pytest

from services.manager.builds.briefing import Prompts, briefing
from shared.errors import ContextOverflow, InvalidInput
from shared.models.chat import estimate_tokens

FILES = {f"m{n}.py": f"def f{n}():\n" + "    x = 1\n" * 100 for n in range(4)}


def test_files_shrink_to_outlines_from_the_last_and_the_needed_one_stays_whole():
    text = briefing("Request", "Task", files=FILES, needed=["m3.py"], tokens=800)
    assert estimate_tokens(text) <= 810
    assert FILES["m0.py"] in text
    assert FILES["m3.py"] in text
    assert "m2.py (outline only)\ndef f2():" in text


def test_a_needed_file_that_cannot_fit_is_named():
    with pytest.raises(ContextOverflow, match=r"m3\.py.*HOMECREW_CONTEXT"):
        briefing("Request", "Task", files=FILES, needed=["m3.py"], tokens=200)


def test_a_misspelt_override_is_refused(tmp_path):
    (tmp_path / ".homecrew").mkdir()
    (tmp_path / ".homecrew/prompts.toml").write_text('house-rules = "No globals."')
    with pytest.raises(InvalidInput, match="house-rules: unknown key"):
        Prompts(tmp_path)
