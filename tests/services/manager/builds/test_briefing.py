import pytest

from services.manager.builds.briefing import Prompts, briefing
from shared.errors import ContextOverflow, InvalidInput
from shared.models.chat import estimate_tokens

FILES = {f"m{n}.py": f"def f{n}():\n" + "    x = 1\n" * 100 for n in range(4)}


def test_files_shrink_to_outlines_from_the_last():
    text = briefing("Request", FILES, ["Task"], 800)
    assert estimate_tokens(text) <= 810
    assert FILES["m0.py"] in text
    assert "m3.py (outline only)\n1-101: def f3()" in text


def test_a_request_that_cannot_fit_is_refused():
    with pytest.raises(ContextOverflow, match="HOMECREW_CONTEXT"):
        briefing("Request " * 100, FILES, ["Task"], 200)


def test_a_misspelt_override_is_refused(tmp_path):
    (tmp_path / ".homecrew").mkdir()
    (tmp_path / ".homecrew/prompts.toml").write_text('house-rules = "No globals."')
    with pytest.raises(InvalidInput, match="house-rules: unknown key"):
        Prompts(tmp_path)
