"""Every call in each service's OpenAPI, with valid and invalid input made up by schemathesis."""

import asyncio
import json
import sys
from pathlib import Path

from tests.building import RIGHT, Builder, fenced
from tests.crew import RUDE

CONFIG = """
seed = 1
color = false
request-timeout = 120
warnings = false

[checks]
enabled = false
# 502 to 504 are the answers for a model or a tool that fails, so only a 500 is a crash.
not_a_server_error = { enabled = true, expected-statuses = ["2xx", "3xx", "4xx", "502", "503", "504"] }
status_code_conformance.enabled = true
content_type_conformance.enabled = true
response_schema_conformance.enabled = true

[phases]
coverage.unexpected-methods = []
fuzzing.generation = { max-examples = 5, database = "none" }
stateful.enabled = false

# Things that exist, so that calls get past their 404.
[parameters]
"path.agent_id" = "agent-phi3"
"path.thread_id" = "known"
"path.message_id" = "known"
"path.build_id" = "app"
"path.project" = "app"
"""
LEFT_OUT = {
    ("get", "/events"): "never ends",
    ("get", "/toolchains"): "takes no input, and starts a browser",
    ("put", "/agents/{agent_id}"): "would have the manager call made-up addresses",
    ("put", "/models"): "would have the manager download made-up models",
}


async def faults_of(crew, member, left_out=()):
    schema = (await crew.get("/openapi.json", at=member)).json()
    for method, path in left_out:
        del schema["paths"][path][method]
    Path(f"{member}.json").write_text(json.dumps(schema))
    process = await asyncio.create_subprocess_exec(
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{member}.json", "--url", crew.url(member)),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.STDOUT,
    )
    report, _ = await process.communicate()
    return report.decode() if process.returncode else ""


async def test_no_input_gets_a_500_or_an_undocumented_answer(crew):
    team = await Builder(crew).needs("python")
    team.says(code=[fenced(RIGHT)])
    await team.build()
    await crew.send(RUDE, id="known", threadId="known")
    Path("schemathesis.toml").write_text(CONFIG)
    faults = await asyncio.gather(faults_of(crew, "manager", LEFT_OUT), faults_of(crew, "agent-qwen"))
    assert not any(faults), "\n".join(faults)
