"""A laptop's sleep, as its processes see it: all of them stand still while the clock goes on."""

import asyncio
import json

import psutil
import pytest
from aiohttp import web

from tests.crew import until
from tests.scripted_ollama import chunk, last_chunk

LIMITS = {"HOMECREW_SILENCE_TIMEOUT": "3", "HOMECREW_FIRST_TOKEN_TIMEOUT": "3"}


async def answer_after_a_sleep(crew, asked, go_on):
    crew.environ |= LIMITS
    async with crew.process("ask", "navigator", "Hello") as ask:
        await until(asked, 60)
        await asyncio.sleep(0.2)
        everyone = [command := psutil.Process(ask.pid), *command.children(recursive=True)]
        try:
            for process in everyone:
                process.suspend()
            await asyncio.sleep(4)
        finally:
            for process in everyone:
                process.resume()
        await asyncio.sleep(0.3)
        go_on.set()
        return await ask.communicate()


@pytest.mark.parametrize("tokens_before", [0, 1])
@pytest.mark.parametrize("encrypt", ["0", "1"])
async def test_a_reply_from_ollama_outlasts_a_sleep(idle_crew, tokens_before, encrypt):
    script = [chunk("Good "), chunk("morning."), last_chunk()]
    script.insert(tokens_before, go_on := asyncio.Event())
    idle_crew.ollama.say(script)
    idle_crew.environ["HOMECREW_ENCRYPT"] = encrypt
    answer = await answer_after_a_sleep(idle_crew, lambda: idle_crew.ollama.chats, go_on)
    assert (answer, len(idle_crew.ollama.chats)) == ((b"Good morning.\n", b""), 1)


async def test_a_reply_from_an_openai_server_outlasts_a_sleep(idle_crew):
    asked, go_on = asyncio.Event(), asyncio.Event()

    async def models(request):
        return web.json_response({"data": [{"id": "tiny", "max_model_len": 4096}]})

    async def chat(request):
        response = web.StreamResponse()
        await response.prepare(request)
        for text, reason in (("Good ", None), ("morning.", "stop")):
            choice = {"delta": {"content": text}, "finish_reason": reason}
            await response.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())
            asked.set()
            await go_on.wait()
        return response

    app = web.Application()
    app.add_routes([web.get("/v1/models", models), web.post("/v1/chat/completions", chat)])
    await (runner := web.AppRunner(app)).setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        idle_crew.environ["HOMECREW_SERVER"] = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        assert await answer_after_a_sleep(idle_crew, asked.is_set, go_on) == (b"Good morning.\n", b"")
    finally:
        go_on.set()
        await runner.cleanup()
