"""A server that speaks Ollama's protocol and says what a test tells it to."""

import asyncio
import json
from collections import deque
from contextlib import asynccontextmanager

from aiohttp import web


def chunk(text="", **fields):
    return {"message": {"role": "assistant", "content": text}, "done": False, **fields}


def last_chunk(reason="stop", **fields):
    return chunk(**{"done": True, "done_reason": reason, "prompt_eval_count": 10, "eval_count": 5, **fields})


def natively(*calls, text=""):
    """An answer that calls tools, each given by its name and its arguments."""
    listed = [{"function": {"name": name, "arguments": arguments}} for name, arguments in calls]
    return [chunk() | {"message": {"role": "assistant", "content": text, "tool_calls": listed}}, last_chunk()]


def text_of(request):
    return "\n".join(message["content"] for message in request["messages"])


class ScriptedOllama:
    """Answers chats from `script`, in order, and then with `default(request)`.

    An answer is a text; a `(status, error)` pair; a function of the request that gives an answer; or a list
    of chunks to stream, in which a number is a pause, an Event is waited for and bytes go out as they are.
    """

    def __init__(self):
        self.models = {"tiny:latest": {}}
        self.script = deque()
        self.default = lambda request: "That sounds fine."
        self.chats = []
        # What can be pulled. Each pull stops half way until its event is set.
        self.library = {}
        self.abandoned = asyncio.Event()
        self.url = None

    def say(self, *answers):
        self.script.extend(answers)

    @asynccontextmanager
    async def running(self, port=0, listener=None):
        app = web.Application(client_max_size=2**24)
        app.router.add_get("/api/tags", self._tags)
        app.router.add_get("/api/version", self._version)
        app.router.add_get("/api/ps", self._loaded)
        app.router.add_post("/api/show", self._show)
        app.router.add_post("/api/pull", self._pull)
        app.router.add_post("/api/chat", self._chat)
        runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None)
        await runner.setup()
        await (web.SockSite(runner, listener) if listener else web.TCPSite(runner, "127.0.0.1", port)).start()
        self.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        try:
            yield self
        finally:
            await runner.cleanup()

    async def _version(self, request):
        return web.json_response({"version": "0.24.0"})

    async def _loaded(self, request):
        return web.json_response({"models": []})

    async def _tags(self, request):
        return web.json_response({"models": [{"name": n, "size": 1000, **m} for n, m in self.models.items()]})

    async def _show(self, request):
        name = (await request.json())["model"]
        if (model := self.models.get(name, self.models.get(f"{name}:latest"))) is None:
            return web.json_response({"error": f"model '{name}' not found"}, status=404)
        info = {"general.architecture": "llama", "llama.context_length": model.get("context", 4096)}
        return web.json_response(
            {"capabilities": model.get("capabilities", ["completion"]), "model_info": info}
        )

    async def _pull(self, request):
        if (name := (await request.json())["model"]) not in self.library:
            return web.json_response({"error": "pull model manifest: file does not exist"}, status=500)
        response = web.StreamResponse(headers={"content-type": "application/x-ndjson"})
        await response.prepare(request)
        await response.write(b'{"digest": "one", "total": 8000000, "completed": 4000000}\n')
        await self.library[name].wait()
        self.models[name] = {}
        await response.write(b'{"status": "success"}\n')
        return response

    async def _chat(self, request):
        body = await request.json()
        self.chats.append(body)
        answer = self.script.popleft() if self.script else self.default
        while callable(answer):
            answer = answer(body)
        if isinstance(answer, tuple):
            return web.json_response({"error": answer[1]}, status=answer[0])
        if isinstance(answer, str):
            answer = [chunk(answer[: len(answer) // 2]), chunk(answer[len(answer) // 2 :]), last_chunk()]
        response = web.StreamResponse(headers={"content-type": "application/x-ndjson"})
        try:
            for step in answer:
                if isinstance(step, asyncio.Event):
                    await step.wait()
                elif isinstance(step, int | float):
                    await asyncio.sleep(step)
                else:
                    await response.prepare(request)  # As in Ollama, the headers come with the first token.
                    line = (
                        step
                        if isinstance(step, bytes)
                        else json.dumps(step, ensure_ascii=False).encode() + b"\n"
                    )
                    await response.write(line)
        except asyncio.CancelledError, ConnectionError:
            self.abandoned.set()
            raise
        return response
