"""A server that answers as Ollama does, at once: python instant_model.py PORT"""

import json
import sys
from collections import Counter
from collections.abc import Mapping

from aiohttp import web

_END = {"done": True, "done_reason": "stop", "prompt_eval_count": 100, "eval_count": 11}
_FACTS = {"models": [{"name": "instant:latest", "size": 1}], "capabilities": ["completion"]}


def _reply(text: str) -> bytes:
    words = {"message": {"role": "assistant", "content": text}, "done": False}
    return f"{json.dumps(words)}\n{json.dumps(_END)}\n".encode()


_REPLY = _reply("The plan is on track, and the tests pass.")


def create_app(answers: Mapping[str, str] = {}) -> web.Application:
    """A prompt that holds one of the keys of `answers` gets that answer."""
    calls = Counter(chats=0)

    async def chat(request: web.Request) -> web.Response:
        prompt = await request.read()
        calls["chats"] += 1
        reply = next((_reply(text) for key, text in answers.items() if key.encode() in prompt), _REPLY)
        return web.Response(body=reply, content_type="application/x-ndjson")

    async def facts(request: web.Request) -> web.Response:
        return web.json_response(_FACTS | calls)

    app = web.Application()
    app.add_routes([web.post("/api/chat", chat), web.route("*", "/api/{other}", facts)])
    return app


if __name__ == "__main__":
    web.run_app(create_app(), host="127.0.0.1", port=int(sys.argv[1]), access_log=None)
