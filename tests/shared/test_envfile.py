from pathlib import Path

import pytest

from shared.errors import InvalidInput
from shared.personas import load_team
from shared.settings import load_settings

EXAMPLE = Path(__file__).parents[2] / ".env.example"
HERE = {"HOMECREW_HOME": "."}


def team_with(text):
    Path(".env").write_text(text, encoding="utf-8")
    return load_team(load_settings(HERE))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("HOMCREW_TOKEN", "HOMECREW_TOKEN"),
        ("HOMECREW-TOKEN", "HOMECREW_TOKEN"),
        ("olama_host", "OLLAMA_HOST"),
        ("QWEN_MODLE", "QWEN_MODEL"),
        ("AGENT_QWEN_MODEL", "QWEN_MODEL"),
        ("PHI3_PORT", "AGENT_PHI3_PORT"),
    ],
)
def test_a_name_that_is_nearly_a_setting_is_named(typed, meant):
    with pytest.raises(InvalidInput, match=f"{typed.upper()} is not a setting. Did you mean {meant}="):
        team_with(f"{typed}=1")


def test_other_programs_settings_are_left_alone():
    others = "OLLAMA_MODEL OLLAMA_MODELS OLLAMA_API_KEY OLLAMA_PORT MISTRAL_API_KEY HF_TOKEN PORT db.url"
    team = team_with("".join(f"{name}=1\n" for name in others.split()) + "export QWEN_MODEL='mine' # why\n")
    assert team.member("agent-qwen").chosen_model == "mine"


@pytest.mark.parametrize(
    "line",
    [
        "HOMECREW_TOKEN: s3cret",
        "HOMECREW_TOKEN:s3cret",
        'HOMECREW_TOKEN="s3cret',
        "set HOMECREW_TOKEN=s3cret",
        "s3cret",
    ],
)
def test_a_line_that_cannot_be_read_is_named_and_not_shown(line):
    with pytest.raises(InvalidInput, match="line 3: write it as NAME=value") as raised:
        team_with(f"# Mine\n\n{line}\n")
    assert "s3cret" not in str(raised.value)


def test_a_token_is_never_made_from_a_variable_that_is_not_set(monkeypatch):
    monkeypatch.delenv("VAULT", raising=False)
    with pytest.raises(InvalidInput, match=r"line 2: .* not set"):
        team_with("OTHERS=${VAULT}\nHOMECREW_TOKEN=${VAULT}\n")
    team_with("VAULT=s3\nHOMECREW_TOKEN=${VAULT}${NOTHING_HERE:-cret}\n")
    assert load_settings(HERE).token == "s3cret"


def test_a_link_to_a_file_that_is_gone_is_not_taken_for_no_settings():
    Path(".env").symlink_to("unmounted/secrets.env")
    with pytest.raises(InvalidInput, match=r"Cannot read .*/\.env"):
        load_settings(HERE)


def test_every_name_in_the_example_is_a_setting():
    lines = [line[1:] for line in EXAMPLE.read_text().splitlines() if line[1:2].isupper()]
    assert team_with("\n".join(lines)).manager.chosen_model == "llama3"
