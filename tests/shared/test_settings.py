import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.addresses import ollama_url
from shared.errors import InvalidInput
from shared.personas import load_team
from shared.settings import load_settings
from shared.text import one_line, quoted


@pytest.mark.parametrize(
    ("setting", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("localhost", "http://localhost:11434"),
        ("box:11500", "http://box:11500"),
        (":9", "http://127.0.0.1:9"),
        ("::", "http://[::1]:11434"),
        ("[::1]:9", "http://[::1]:9"),
        ("http://box", "http://box:80"),
        ("https://box/ollama/api/", "https://box:443/ollama"),
        (' "http://box:1/api" ', "http://box:1"),
    ],
)
def test_ollamas_address_is_read_as_its_own_client_reads_it(setting, url):
    assert ollama_url(setting) == url


@given(st.from_regex(r"(https?://)?([a-z]{1,8}|\[::1\])?(:[1-9][0-9]{0,3})?(/x)?(/api)?/?", fullmatch=True))
def test_reading_an_address_twice_changes_nothing(setting):
    assert ollama_url(ollama_url(setting)) == ollama_url(setting)


@given(st.text())
def test_text_cannot_leave_its_place(text):
    assert all(line.startswith("  |") for line in quoted(text).splitlines())
    assert len(one_line(text).splitlines()) <= 1
    assert not any(ord(character) < 32 or 127 <= ord(character) < 160 for character in one_line(text))


def test_the_environment_wins_over_an_env_file_saved_on_windows(tmp_path):
    (tmp_path / ".env").write_bytes(
        b'\xef\xbb\xbfHOMECREW_MODEL = "a"\r\nlog_level=info \r\nMANAGER_PORT=1\r\n'
    )
    settings = load_settings({"MANAGER_PORT": "2", "HOMECREW_TOKEN": ""})
    assert (settings.model, settings.log_level, settings.token) == ("a", "INFO", None)
    assert load_team(settings).manager.port == 2


def test_a_misspelt_setting_is_named(tmp_path):
    (tmp_path / ".env").write_text("HOMECREW_TOKN=x")
    with pytest.raises(InvalidInput, match=r"HOMECREW_TOKN .* HOMECREW_TOKEN"):
        load_settings({})


@pytest.mark.parametrize(
    "wrong",
    [
        {"HOMECREW_CONTEXT": "lots"},
        {"OLLAMA_HOST": "box:port"},
        {"MANAGER_PORT": "0"},
        {"AGENT_QWEN_PORT": "3001"},
    ],
)
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(InvalidInput, match=next(iter(wrong))):
        load_team(load_settings(wrong))


@pytest.mark.parametrize("name", ["HOMECREW_HOME", "HOMECREW_CACHE", "FLAGGED_LOG_PATH"])
def test_a_slash_forgotten_after_the_tilde_is_named(name):
    with pytest.raises(InvalidInput, match=r"~no-such-user .* Yours is ~/"):
        load_settings({name: "~no-such-user"})


def test_a_roles_own_setting_wins_over_the_teams():
    team = load_team(load_settings({"HOMECREW_MODEL": "all", "QWEN_MODEL": "own"}))
    assert [one.chosen_model for one in team.everyone] == ["all", "all", "all", "all", "own"]


def test_a_users_persona_changes_only_what_it_gives_and_misspelt_keys_are_named(tmp_path):
    (tmp_path / "personas").mkdir()
    path = tmp_path / "personas/agent-qwen.toml"
    path.write_text("max_warnings = 5")
    navigator = load_team(load_settings({})).member("project navigator")
    assert (navigator.max_warnings, navigator.port) == (5, 3004)
    path.write_text("max_warning = 5")
    with pytest.raises(InvalidInput, match="max_warning: unknown key"):
        load_team(load_settings({}))
