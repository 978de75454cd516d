import io

import pytest

from client.scenario import load_scenario
from shared.datafiles import MAX_FILE, read_stream, read_toml
from shared.errors import InvalidInput, TooLarge
from shared.personas import load_team
from shared.settings import load_settings

SCENARIO = 'title = "Café"\ntopic = """a\nb"""\n[[steps]]\nspeaker = "Navigator"\nsay = "Go."\n'


def scenario(tmp_path, content):
    (tmp_path / "mine.toml").write_bytes(content)
    return load_scenario("mine.toml", load_team(load_settings({})))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_is_read_as_any_system_saves_it(tmp_path, ending, encoding):
    found = scenario(tmp_path, SCENARIO.replace("\n", ending).encode(encoding))
    assert (found.title, found.topic, found.steps[0].speaker) == ("Café", "a\nb", "agent-qwen")


@pytest.mark.parametrize(("text", "encoding"), [("é", "cp1252"), ("a", "utf-16"), ("a", "utf-16-le")])
def test_another_encoding_is_named_and_never_guessed(text, encoding):
    with pytest.raises(InvalidInput, match="Standard input is not UTF-8"):
        read_stream(io.BytesIO(text.encode(encoding)), "Standard input")


def test_a_long_input_is_refused_before_it_is_read_to_its_end():
    stream = io.BytesIO(b"a" * 3 * MAX_FILE)
    with pytest.raises(TooLarge):
        read_stream(stream, "Standard input")
    assert stream.tell() < 2 * MAX_FILE


@pytest.mark.parametrize(
    ("value", "cause"), [("[" * 5000, "nested"), ("9" * 5000, "not valid TOML"), ("\xa01", "no-break space")]
)
def test_what_keeps_a_file_from_being_parsed_is_named(tmp_path, value, cause):
    (tmp_path / "a.toml").write_text(f"a = {value}", encoding="utf-8")
    with pytest.raises(InvalidInput, match=cause):
        read_toml(tmp_path / "a.toml")


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("title", "Title", "Title: unknown key; the nearest is title"),
        ("speaker", "speeker", "steps.0.speeker: unknown key; the nearest is speaker"),
        ("say", "topic", "steps.0.topic: unknown key; it belongs under another heading"),
    ],
)
def test_a_misspelt_key_is_named_first(tmp_path, right, wrong, named):
    with pytest.raises(InvalidInput, match=f"mine.toml: {named}"):
        scenario(tmp_path, SCENARIO.replace(right, wrong).encode())
