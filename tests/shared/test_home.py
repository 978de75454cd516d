import shutil
import subprocess
from pathlib import Path

import pytest

from shared.errors import InvalidInput
from shared.home import is_home, is_own_checkout
from shared.settings import Settings, load_settings
from tests.needs import need

CHECKOUT = Path(__file__).parents[2]
SCRIBE = 'name = "Scribe"\nrole = "writes"\nprompt = "You write."\nport = 3005\n'


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def git(*arguments):
    need(shutil.which("git"), "git")
    subprocess.run(["git", *arguments], check=True, capture_output=True)


@pytest.fixture
def data_folder(tmp_path):
    return tmp_path / "user-data/homecrew"


@pytest.mark.parametrize(
    "files",
    [
        {"data/homecrew.db": ""},
        {"data/keys/agent-qwen.jwk": "{}"},
        {"data/agents/agent-phi3.db": ""},
        {".env": "HOMECREW_MODEL=a\nDATABASE_URL=b\n"},
        {".env": "\ufeffexport homecrew_model = a\r\n"},
        {".env": "QWEN_MODEL=a\nMANAGER_PORT=4000\nOLLAMA_HOST=box\n"},
        {".env": (CHECKOUT / ".env.example").read_text() + "LOG_LEVEL=INFO\n"},
        {"personas/scribe.toml": SCRIBE},
        {"personas/agent-qwen.toml": "max_warnings = 5"},
        {"personas/manager.toml": "temperature = 0"},
        {"policy.toml": '[words]\nblock = ["synergy"]\n'},
    ],
)
def test_a_home_is_opened_where_it_is(tmp_path, files):
    write(files)
    assert load_settings({}).home == Settings().home == tmp_path


@pytest.mark.parametrize(
    "files",
    [
        {},
        {".env": "LOG_LEVEL=trace\n"},
        {".env": "OLLAMA_HOST=elsewhere\nLOG_LEVEL=debug\n"},
        {".env": "MISTRAL_MODEL=mistral-large\nMISTRAL_API_KEY=a\n"},
        {".env": b"not a setting \xff\n"},
        {".env/pyvenv.cfg": ""},
        {"data/app.db": "", "data/keys/signing.jwk": "{}", "logs/flagged.log": "", "recordings/a.wav": ""},
        {"personas/buyer.toml": 'name = "Ann"\nrole = "buyer"\n', "personas/broken.toml": "["},
        {"policy.toml": "[retention]\ndays = 3\n"},
        {"pyproject.toml": '[project]\nname = "shop"\n', "services/manager/app.py": ""},
    ],
)
def test_another_programs_folder_is_left_alone(data_folder, caplog, files):
    write(files)
    settings = load_settings({})
    assert (settings.home, settings.environ, caplog.text) == (data_folder, {}, "")


def test_another_programs_env_is_not_read_beside_a_named_home():
    write({".env": "LOG_LEVEL=trace\n", "home/.env": "HOMECREW_MODEL=mine\n"})
    settings = load_settings({"HOMECREW_HOME": "home"})
    assert (settings.log_level, settings.model) == ("WARNING", "mine")


def test_our_env_in_a_wrong_encoding_is_refused_and_not_passed_over():
    write({".env": "HOMECREW_TOKEN=s3cret\n".encode("utf-16")})
    with pytest.raises(InvalidInput, match="not UTF-8"):
        load_settings({})


def test_the_data_folders_env_is_read_unless_another_home_is_named(data_folder):
    write({data_folder / ".env": "HOMECREW_MODEL=mine\nHOMECREW_HOME=.\n"})
    assert (load_settings({}).model, load_settings({}).home) == ("mine", data_folder)
    assert load_settings({"HOMECREW_HOME": "other"}).model is None


def test_a_home_may_point_to_another(tmp_path):
    write({".env": "HOMECREW_HOME=b\nHOMECREW_MODEL=a\nLOG_LEVEL=INFO\n", "b/.env": "HOMECREW_MODEL=b\n"})
    settings = load_settings({})
    assert (settings.home, settings.model, settings.log_level) == (tmp_path / "b", "b", "INFO")


def test_a_repository_is_a_home_only_once_a_team_has_run_there(tmp_path, data_folder, caplog):
    git("init")
    write({".env": "HOMECREW_MODEL=mine\n"})
    assert (load_settings({}).home, load_settings({}).model) == (data_folder, None)
    assert caplog.text.count(".env is not used") == 1
    write({"data/homecrew.db": ""})
    assert (load_settings({}).home, load_settings({}).model) == (tmp_path, "mine")


def test_what_a_repository_ships_does_not_make_it_ours(tmp_path):
    git("init")
    source = {"pyproject.toml": '[project]\nname = "homecrew"\n', "services/manager/app.py": ""}
    write(source)
    assert is_own_checkout(tmp_path)
    write({".env": "HOMECREW_MODEL=a\n", "data/homecrew.db": "", "inner/personas/scribe.toml": SCRIBE})
    git("add", "--force", ".")
    assert [is_own_checkout(tmp_path), is_home(tmp_path), is_home(tmp_path / "inner")] == [False] * 3


def test_the_checkout_is_its_own_home(monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    assert Settings().home == CHECKOUT


async def test_a_command_leaves_nothing_in_another_programs_folder(idle_crew, data_folder):
    del idle_crew.environ["HOMECREW_HOME"]
    (idle_crew.home / ".env").write_text("LOG_LEVEL=trace\n")
    idle_crew.ollama.say("Hello.")
    ran = await idle_crew.command("ask", "navigator", "Hi")
    assert (ran.code, ran.out, ran.err) == (0, "Hello.\n", "")
    assert [path.name for path in idle_crew.home.iterdir()] == [".env"]
    assert is_home(data_folder)
