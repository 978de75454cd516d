"""From an empty cache to an exchange through the real services, on a real model."""

import json
import socket
import subprocess
from pathlib import Path

import httpx
import pytest
from rich.console import Console

from client.setup.ready import models_ready
from shared.models.sources import source_of
from shared.personas import load_team
from shared.settings import load_settings
from tests.real_ollama import HOMECREW, MODEL, gguf_of, machine_with_model


@pytest.fixture(params=["builtin", "ollama"])
def environ(request, tmp_path_factory):
    environ = machine_with_model(tmp_path_factory, request.param)
    # From here on there is no network: the address of Hugging Face is a closed port.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield environ | {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}"}


def homecrew(environ, *arguments):
    result = subprocess.run(
        [HOMECREW, *arguments], env=environ, cwd=environ["HOMECREW_HOME"], capture_output=True, timeout=600
    )
    assert result.returncode == 0, result
    return json.loads(result.stdout)


def test_a_question_is_answered_and_recorded_offline_and_nothing_is_left_running(environ):
    exchange = homecrew(environ, "ask", "agent-llama3", "What is the capital of France?", "--json")
    reply = exchange["agentResponse"]
    assert reply["from"] == "agent-llama3"
    assert reply["content"].strip()
    [recording] = Path(environ["HOMECREW_HOME"]).glob("recordings/conversation-*.txt")
    assert reply["content"].strip().splitlines()[0].strip() in recording.read_text()
    for port in (environ["MANAGER_PORT"], environ["OLLAMA_HOST"].partition(":")[2]):
        socket.create_server(("127.0.0.1", int(port))).close()
    logs = {path.name for path in Path(environ["HOMECREW_HOME"]).glob("logs/*.log")}
    assert ("engine.log" in logs) != ("ollama.log" in logs)


def test_doctor_gets_a_real_token(environ):
    findings = {
        found["check"]: found["detail"]
        for found in homecrew(environ, "doctor", "--json", "--no-builds")["findings"]
    }
    assert f"{source_of(MODEL).name} answers" in findings["model of manager"]


@pytest.mark.parametrize("environ", ["ollama"], indirect=True)
async def test_a_gguf_whose_template_ollama_does_not_detect_is_imported_with_one(environ, tmp_path):
    gguf = tmp_path / "undetected.gguf"
    gguf.write_bytes(gguf_of(environ).read_bytes().replace(b".chat_template", b".chat_temp1ate"))
    settings = load_settings(
        environ | {"HOMECREW_MODEL": str(gguf), "OLLAMA_MODELS": str(tmp_path / "models")}
    )
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Well,"}]
    async with (
        models_ready(settings, load_team(settings), Console(quiet=True), assume_yes=True),
        httpx.AsyncClient(base_url=settings.ollama_url, trust_env=False, timeout=120) as ollama,
    ):
        [model] = (await ollama.get("/api/tags")).json()["models"]
        chat = {"model": model["name"], "stream": False, "_debug_render_only": True}
        answers = [await ollama.post("/api/chat", json=chat | {"messages": turns[:n]}) for n in (1, 2)]
    opening = "<|im_start|>user\nHi<|im_end|>\n<|im_start|>assistant\n"
    prompts = [answer.json()["_debug_info"]["rendered_template"] for answer in answers]
    assert prompts == [opening, f"{opening}Well,"]
