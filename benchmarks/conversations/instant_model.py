"""A server that answers as Ollama does, at once: python instant_model.py PORT"""

import json
import sys
from collections import Counter

from aiohttp import web

_WORDS = {
    "message": {"role": "assistant", "content": "The plan is on track, and the tests pass."},
    "done": False,
}
_END = {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 11}
_REPLY = f"{json.dumps(_WORDS)}\n{json.dumps(_END)}\n".encode()
_FACTS = {"models": [{"name": "instant:latest", "size": 1}], "capabilities": ["completion"]}


def create_app() -> web.Application:
    calls = Counter(chats=0)

    async def chat(request: web.Request) -> web.Response:
        await request.read()
        calls["chats"] += 1
        return web.Response(body=_REPLY, content_type="application/x-ndjson")

    async def facts(request: web.Request) -> web.Response:
        return web.json_response(_FACTS | calls)

    app = web.Application()
    app.add_routes([web.post("/api/chat", chat), web.route("*", "/api/{other}", facts)])
    return app


if __name__ == "__main__":
    web.run_app(create_app(), host="127.0.0.1", port=int(sys.argv[1]), access_log=None)
