"""Real processes, which send their spans to a collector over OTLP."""

import json
import subprocess
import sys

import pytest
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider

from shared.models.chat import Completion, Prompt, Turn
from shared.settings import load_settings
from shared.tracing import CAPTURE_SETTING, note_completion
from shared.web.traces import exporting
from tests.building import RIGHT, USER_TEST, WRONG, Builder, calling, fenced, repository

CHAT = ("homecrew-agent-llama3", "chat tiny:latest")


@pytest.fixture
async def collector():
    """Its address, and each span that it has got with its service's name."""
    spans = []

    async def take(request):
        for batch in ExportTraceServiceRequest.FromString(await request.read()).resource_spans:
            service = attributes_of(batch.resource)["service.name"].string_value
            spans.extend((service, span) for scope in batch.scope_spans for span in scope.spans)
        return web.Response()

    app = web.Application()
    app.router.add_post("/v1/traces", take)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    yield f"http://127.0.0.1:{runner.addresses[0][1]}", spans
    await runner.cleanup()


def attributes_of(holder):
    return {attribute.key: attribute.value for attribute in holder.attributes}


async def test_one_trace_follows_a_build_across_a_sealed_link_and_holds_no_text(
    idle_crew, collector, tmp_path
):
    address, spans = collector
    (idle_crew.home / ".env").write_text(f"OTEL_EXPORTER_OTLP_ENDPOINT={address}\nHOMECREW_ENCRYPT=1\n")
    team = await Builder(idle_crew).needs("python")
    team.says(code=[calling("read_file", path="twice.py"), fenced(RIGHT, "twice.py")])
    repo = repository(tmp_path / "shop", {"twice.py": WRONG, "tests/test_twice.py": USER_TEST})
    ran = await idle_crew.command("fix", "--repo", str(repo), "--json")
    assert ran.code == 0, ran.err

    by_id = {span.span_id: (service, span) for service, span in spans}
    service, span = chat = next(one for one in spans if (one[0], one[1].name) == CHAT)
    path = [(service, span.name)]
    while span.parent_span_id:
        service, span = by_id[span.parent_span_id]
        path.append((service, span.name))
    assert path[::-1] == [
        ("homecrew-manager", "POST /builds"),
        ("homecrew-manager", "invoke_workflow build"),
        ("homecrew-manager", "invoke_agent agent-llama3"),
        ("homecrew-agent-llama3", "POST /message"),
        CHAT,
    ]
    names = {one.name for _, one in spans if one.trace_id == span.trace_id}
    assert names >= {"moderate", "run tests", "execute_tool read_file"}
    facts = attributes_of(chat[1])
    assert (facts["gen_ai.provider.name"].string_value, facts["gen_ai.usage.output_tokens"].int_value) == (
        "ollama",
        5,
    )
    assert "twice" not in str(spans)


def test_text_is_captured_when_asked_for_and_secrets_never(monkeypatch):
    key, span = (
        "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8",
        TracerProvider().get_tracer("test").start_span("chat"),
    )
    monkeypatch.setenv(CAPTURE_SETTING, "SPAN_ONLY")
    prompt = Prompt(turns=[Turn(role="user", content=f"Use {key}")], max_tokens=9)
    note_completion(span, prompt, Completion(text="Done.", model="tiny"))
    said = {"role": "assistant", "parts": [{"type": "text", "content": "Done."}], "finish_reason": "stop"}
    assert json.loads(span.attributes["gen_ai.output.messages"]) == [said]
    assert ("Use " in (asked := span.attributes["gen_ai.input.messages"]), key in asked) == (True, False)


def test_settings_for_another_protocol_only_warn(caplog):
    given = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4317", "OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}
    with exporting(load_settings(given), "manager"):
        assert "No traces are sent" in caplog.text


def test_no_sdk_is_loaded_at_start(pytestconfig):
    late = {"a2a", "acp", "mcp", "opentelemetry.sdk"}
    code = (
        f"import sys, client.main, services.manager.app; sys.exit(' '.join({late} & sys.modules.keys()) or 0)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=pytestconfig.rootpath).returncode == 0
