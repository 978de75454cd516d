"""docker-compose.yml, checked by Compose itself and then run as processes."""

import json
import os
import shlex
import shutil
import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from shared.personas import load_team
from shared.settings import load_settings
from tests.needs import need
from tests.real_ollama import HOMECREW, gguf_of, machine_with_model

ROOT = Path(__file__).parent.parent
# A network of its own, so that the file's own ports and host names work. Everything in it ends with it.
PRIVATE = ["unshare", "--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--kill-child"]


def compose_services(**settings):
    need(shutil.which("docker-compose"), "docker-compose")
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    printed = subprocess.check_output(command, cwd=ROOT, env={"PATH": os.environ["PATH"]} | settings)
    return json.loads(printed.replace(b"$$", b"$"))["services"]


def test_every_persona_is_published_on_loopback_only_and_ollama_not_at_all(tmp_path):
    team = load_team(load_settings({"HOMECREW_HOME": str(tmp_path)}))
    published = {
        name: [(port["host_ip"], int(port["published"]), port["target"]) for port in service["ports"]]
        for name, service in compose_services().items()
        if "ports" in service
    }
    assert published == {one.id: [("127.0.0.1", one.port, one.port)] for one in team.everyone}


def as_script(services, folder):
    """Start each service in Compose's order, with folders for volumes, and wait until it is healthy."""
    (folder / "hosts").write_text(f"127.0.0.1 localhost {' '.join(services)}\n")
    lines = ["set -e", "ip link set lo up", "mount --bind hosts /etc/hosts"]
    order = TopologicalSorter({name: service.get("depends_on", {}) for name, service in services.items()})
    for name in order.static_order():
        service = services[name]
        volumes = {volume["target"]: folder / volume["source"] for volume in service["volumes"]}
        given = {key: value for key, value in service["environment"].items() if value is not None}
        within = ["env", *(f"{key}={volumes.get(value, value)}" for key, value in given.items())]
        program = "homecrew" if "build" in service else "ollama"
        command = shlex.join([*within, program, *service["command"]])
        if "healthcheck" not in service:
            lines.append(f"{command} >&2")
            continue
        kind, *check = service["healthcheck"]["test"]
        healthy = shlex.join([*within, *(["sh", "-c"] if kind == "CMD-SHELL" else []), *check])
        lines += [f"{command} >&2 &", f"until {healthy} >/dev/null 2>&1; do kill -0 $!; sleep 0.2; done"]
    return "\n".join(lines)


@pytest.mark.parametrize("token", ["", "a-long-secret"])
def test_the_files_own_commands_and_settings_answer_curl(tmp_path, tmp_path_factory, token):
    need(all(map(shutil.which, ["unshare", "ip", "curl"])), "unshare, ip and curl")
    need(subprocess.run([*PRIVATE, "true"]).returncode == 0, "user namespaces")
    machine = machine_with_model(tmp_path_factory, "ollama")
    services = compose_services(
        HOMECREW_MODEL=str(gguf_of(machine)),
        HOMECREW_TOKEN=token,
        HOMECREW_REPLY_TOKENS="16",
        HOMECREW_CLASSIFIER="off",
    )
    message = {"from": "user", "to": "agent-qwen", "performative": "query", "content": "What is Python?"}
    curl = ["curl", "-sS", "127.0.0.1:3000/message?summary=false", "-d", json.dumps(message)]
    calls = [curl, [*curl, "--oauth2-bearer", token]] if token else [curl]
    script = "\n".join([as_script(services, tmp_path), *(f"{shlex.join(call)}; echo" for call in calls)])
    path = f"{HOMECREW.parent}:{machine['HOMECREW_CACHE']}/ollama/bin:{os.environ['PATH']}"
    printed = subprocess.check_output(
        [*PRIVATE, "sh", "-c", script], cwd=tmp_path, env={"PATH": path, "HOME": str(tmp_path)}, timeout=600
    )
    *refusals, exchange = map(json.loads, printed.splitlines())
    assert exchange["agentResponse"]["from"] == "agent-qwen"
    assert exchange["agentResponse"]["content"].strip()
    assert ["token is missing" in refusal["error"] for refusal in refusals] == [True] * bool(token)
