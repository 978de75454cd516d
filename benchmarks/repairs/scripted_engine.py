"""An OpenAI-compatible server that knows the true fix, which shows that a peer's zero is not the wiring's."""

import difflib
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web

from benchmarks.repairs.coder import Coder, edit_blocks
from benchmarks.repairs.peers import NO_THINKING
from benchmarks.repairs.served import Served

KEY = "scripted-key"


@asynccontextmanager
async def scripted_engine(coder: Coder) -> AsyncIterator[Served]:
    async def complete(request: web.Request) -> web.Response:
        body = await request.json()
        if request.headers.get("Authorization") != f"Bearer {KEY}" or not NO_THINKING.items() <= body.items():
            return web.json_response({"error": {"message": "The key or a setting is missing."}}, status=401)
        said = {"role": "assistant", "content": _reply(body["messages"], coder.files)}
        choice = {"index": 0, "finish_reason": "stop", "delta" if body.get("stream") else "message": said}
        answer = {"id": "1", "created": 0, "model": body["model"], "choices": [choice]}
        if not body.get("stream"):
            return web.json_response(answer)
        events = f"data: {json.dumps(answer)}\n\ndata: [DONE]\n\n"
        return web.Response(text=events, content_type="text/event-stream")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield Served("scripted", 131_072, runner.addresses[0][1], KEY)
    finally:
        await runner.cleanup()


def _reply(messages: list[dict[str, Any]], files: dict[str, tuple[str, str]]) -> str:
    prompt = "\n".join(str(message["content"]) for message in messages)
    if "mswea_bash_command" in prompt:
        return f"THOUGHT: The next step.\n\n```mswea_bash_command\n{_command(prompt, files)}\n```"
    if unseen := [path for path, (wrong, _) in files.items() if wrong.strip() not in prompt]:
        return f"Please add {' and '.join(unseen)} to the chat."
    if "SEARCH/REPLACE" in prompt:
        return edit_blocks(files)
    fence = "````" if "\n````" in prompt else "```"
    return "\n".join(f"{path}\n{fence}\n{right}{fence}\n" for path, (_, right) in files.items())


def _command(prompt: str, files: dict[str, tuple[str, str]]) -> str:
    if "<returncode>" in prompt:
        return "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
    patch = "".join(
        "".join(
            difflib.unified_diff(wrong.splitlines(True), right.splitlines(True), f"a/{path}", f"b/{path}")
        )
        for path, (wrong, right) in files.items()
    )
    tests = re.findall(r"`(.+?)` runs them", prompt)[0]
    return f"git apply <<'END' && {tests}\n{patch}END"
