"""`homecrew models` and `homecrew doctor`, run as a user runs them."""

import json
import shutil
import socket
import subprocess

from tests.needs import need
from tests.real_ollama import HOMECREW

WHOLE = [
    {"status": "pulling a", "digest": "a", "total": 4000, "completed": 2000},
    {"status": "pulling a", "digest": "a", "total": 4000, "completed": 4000},
    {"status": "success"},
]


def homecrew(computer, *arguments, **more):
    return subprocess.run([HOMECREW, *arguments], env=computer.environ | more, capture_output=True, text=True)


def failures(computer, **more):
    result = homecrew(computer, "doctor", "--json", "--no-builds", **more)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["ok"] else 1)
    return {finding["check"]: finding["detail"] for finding in report["findings"] if not finding["ok"]}


def test_pull_fetches_each_missing_model_once_with_progress(computer, store):
    store.models["phi3:latest"] = {}
    store.library = dict.fromkeys(["llama3", "mistral", "gemma3"], WHOLE)
    result = homecrew(computer, "models", "pull", QWEN_MODEL="gemma3")
    assert result.returncode == 0, result.stderr
    assert set(store.models) == {"phi3:latest", "llama3", "mistral", "gemma3"}
    assert store.requests.count(("POST", "/api/pull")) == 3
    assert "mistral: 50% of 4.0 kB\nmistral: 100% of 4.0 kB\nInstalled mistral.\n" in result.stderr


def test_a_pull_that_fails_inside_its_stream_fails_and_the_others_go_on(computer, store):
    store.library = {"cut": WHOLE[:1], "whole": WHOLE}
    result = homecrew(computer, "models", "pull", "absent", "cut", "whole")
    assert result.returncode != 0
    assert "file does not exist" in result.stderr
    assert "Could not pull absent, cut." in result.stderr
    assert list(store.models) == ["whole"]


def test_setup_pulls_a_named_model_which_makes_a_starter_needless(computer, store, hub):
    store.library = {"gemma3": WHOLE}
    result = homecrew(computer, "models", "setup", QWEN_MODEL="gemma3", HOMECREW_CLASSIFIER="off")
    assert result.returncode == 0, result.stderr
    assert (list(store.models), hub.requests) == (["gemma3"], [])


def test_setup_asks_for_the_classifier_too_and_succeeds_without_it(computer, store, hub):
    store.models["llama3:latest"] = {}
    result = homecrew(computer, "models", "setup")
    assert result.returncode == 0, result.stderr
    assert any("MiniLM" in path for _, path in hub.requests)
    assert "HOMECREW_CLASSIFIER=off" in result.stderr


def test_doctor_generates_one_token_with_each_model(computer, store):
    store.models = {"llama3:latest": {}, "mistral:latest": {}}
    result = homecrew(computer, "doctor", "--no-builds")
    assert result.returncode == 0, result.stdout
    assert "ok    model of agent-mistral: mistral:latest answers" in result.stdout
    assert "`homecrew models pull` gets its own, phi3" in result.stdout
    # For each model, two looks at its template and the token.
    assert store.requests.count(("POST", "/api/chat")) == 2 * 3


def test_doctor_finds_an_ollama_that_lists_models_and_cannot_run_them(computer, store):
    store.models["llama3:latest"] = {}
    store.chat_error = "llama-server binary not found"
    assert "Reinstall Ollama" in failures(computer)["model of manager"]


def test_doctor_installs_nothing(computer, hub):
    assert failures(computer) == {"engine": "No chat model is installed. Run `homecrew models setup`."}
    assert "Ollama is not installed" in failures(computer, HOMECREW_ENGINE="ollama")["ollama"]
    assert not any((computer.folder / name).exists() for name in ("cache", "home"))


def test_doctor_tries_an_installed_ollama_that_is_not_running(computer):
    computer.install_ollama()
    assert failures(computer) == {}
    assert computer.started["argv"] == ["serve"]


def test_doctor_reports_every_fault_with_its_fix(computer, store, hub):
    store.models["llama3:latest"] = {}
    (computer.folder / "home").mkdir()
    (computer.folder / "home/recordings").write_text("a file where a folder belongs")
    found = failures(computer, AGENT_PHI3_PORT=str(hub.server_port), HOMECREW_JUDGE_MODEL="llama-guard3")
    assert set(found) == {"home", "port of agent-phi3", "model of judge"}
    assert "HOMECREW_HOME" in found["home"]
    assert "AGENT_PHI3_PORT" in found["port of agent-phi3"]
    assert "homecrew models pull" in found["model of judge"]


def test_doctor_reports_bad_settings_and_personas_as_findings(computer):
    assert "HOMECREW_CONTEXT" in failures(computer, HOMECREW_CONTEXT="lots")["settings"]
    computer.add_persona("extra", "name = ")
    assert "extra.toml" in failures(computer)["personas"]
    (computer.folder / "home/personas/extra.toml").unlink()
    (computer.folder / "home/policy.toml").write_text("wrds = 1")
    assert "the nearest is words" in failures(computer)["policy"]


def test_doctor_starts_the_manager_to_try_the_build_tools_and_stops_it(computer, store, hub):
    store.models["llama3:latest"] = {}
    (computer.programs / "bwrap").symlink_to(shutil.which("bwrap") or "absent")
    result = homecrew(computer, "doctor", HOMECREW_CHROMIUM="/absent", JAVA_HOME="/absent")
    need("no sandbox works" not in result.stdout, "a sandbox")
    assert result.returncode == 1
    assert "FAIL  builds, git: It is not installed." in result.stdout
    assert "ok    builds, python" in result.stdout
    assert "note  builds, java: There is no working javac" in result.stdout
    assert "note  builds, web: HOMECREW_CHROMIUM" in result.stdout
    assert hub.requests == []
    socket.create_server(("127.0.0.1", int(computer.environ["MANAGER_PORT"]))).close()


async def test_doctor_knows_a_running_team_from_a_stranger(idle_crew):
    idle_crew.environ["HOMECREW_TOKEN"] = "a-long-secret"
    await idle_crew.start()
    ran = await idle_crew.command("doctor", "--no-builds")
    assert ran.code == 0, ran
    assert f"port of agent-qwen: running at {idle_crew.url('agent-qwen')}" in ran.out
