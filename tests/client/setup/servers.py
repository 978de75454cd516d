"""A scripted Hugging Face, and the part of Ollama that stores models. As a program: `ollama serve`."""

import hashlib
import json
import os
import struct
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit


def gguf_file(template="{{ messages }}", **numbers):
    """A GGUF file's header, and no weights."""

    def text(value):
        return struct.pack("<Q", len(value.encode())) + value.encode()

    entries = [
        text("tokenizer.ggml.tokens") + struct.pack("<IIQ", 9, 8, 2) + text("a") + text("é"),
        text("tokenizer.ggml.token_type") + struct.pack("<IIQii", 9, 5, 2, 1, 1),
        text("general.architecture") + struct.pack("<I", 8) + text("llama"),
        *([text("tokenizer.chat_template") + struct.pack("<I", 8) + text(template)] if template else []),
        *(text(f"llama.{name}") + struct.pack("<II", 4, number) for name, number in numbers.items()),
    ]
    return struct.pack("<4sIQQ", b"GGUF", 3, 0, len(entries)) + b"".join(entries)


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.server.requests.append((self.command, self.path))
        self.server.answer(self, self.body())

    do_GET = do_HEAD = do_POST = do_DELETE = answer

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        pieces = []
        while size := int(self.rfile.readline(), 16):
            pieces.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(pieces)

    def send(self, status, content=b"", headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(content)} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def send_json(self, *lines, status=200):
        self.send(status, "".join(json.dumps(line) + "\n" for line in lines).encode())

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Hub(Server):
    def __init__(self):
        super().__init__()
        self.repositories = {}
        # How many bytes each of the next downloads sends before its connection drops.
        self.drops = []
        self.honours_ranges = True
        self.corrupts = False
        self.starts = []

    def answer(self, call, _):
        if call.path.count("/") < 2:
            return call.send(404)
        owner, name, *rest = urlsplit(call.path).path.removeprefix("/api/models").strip("/").split("/", 4)
        files = self.repositories.get(f"{owner}/{name}")
        if files is None:
            return call.send(403)
        commit = hashlib.sha1(repr(files).encode()).hexdigest()
        if not rest:
            listing = [{"rfilename": file} for file in files]
            return call.send_json({"id": f"{owner}/{name}", "sha": commit, "siblings": listing})
        content = files[rest[-1]]
        headers = {"ETag": f'"{hashlib.sha256(content).hexdigest()}"', "X-Repo-Commit": commit}
        if call.command == "HEAD":
            return call.send(200, content, headers)
        start = int(call.headers.get("Range", "bytes=0-")[6:-1]) if self.honours_ranges else 0
        self.starts.append(start)
        remainder = (content[::-1] if self.corrupts else content)[start:]
        sent = remainder[: self.drops.pop(0)] if self.drops else remainder
        return call.send(206 if start else 200, sent, {"Content-Length": len(remainder)})


class Store(Server):
    def __init__(self, port=0):
        super().__init__(port)
        self.models = {}
        self.blobs = {}
        self.end_token = "<|im_end|>"
        self.detected_template = "{{ .Prompt }}"
        self.release = "0.24.0"
        self.create_lines = [{"status": "success"}]
        self.library = {}
        self.chat_error = None

    def weights_of(self, name):
        return {file: self.blobs[digest] for file, digest in self.models[name]["files"].items()}

    def answer(self, call, body):
        action, _, digest = call.path.removeprefix("/api/").partition("/")
        if action == "blobs" and call.command == "HEAD":
            call.send(200 if digest in self.blobs else 404)
        elif action == "blobs":
            self.blobs[digest] = body
            call.send(201 if digest == f"sha256:{hashlib.sha256(body).hexdigest()}" else 400)
        else:
            getattr(self, action)(call, json.loads(body or "{}"))

    def version(self, call, _):
        call.send_json({"version": self.release})

    def tags(self, call, _):
        call.send_json({"models": [{"name": name} for name in self.models]})

    def show(self, call, request):
        facts = {
            "tokenizer.ggml.tokens": ["a", self.end_token],
            "tokenizer.ggml.eos_token_id": 1,
        }
        can = self.models[request["model"]].get("capabilities", ["completion"])
        call.send_json({"template": self.detected_template, "model_info": facts, "capabilities": can})

    def create(self, call, request):
        if self.create_lines[-1] == {"status": "success"}:
            self.models[request["model"]] = self.models.get(request.get("from"), {}) | request
        call.send_json(*self.create_lines)

    def delete(self, call, request):
        call.send(404 if self.models.pop(request["model"], None) is None else 200)

    def pull(self, call, request):
        lines = self.library.get(request["model"], [{"error": "pull model manifest: file does not exist"}])
        if lines[-1] == {"status": "success"}:
            self.models[request["model"]] = {}
        call.send_json({"status": "pulling manifest"}, *lines)

    def chat(self, call, _):
        if self.chat_error:
            call.send_json({"error": self.chat_error}, status=500)
        else:
            call.send_json({"message": {"content": "Hello"}, "done": True, "done_reason": "length"})


if __name__ == "__main__":
    store = Store(urlsplit(os.environ["OLLAMA_HOST"]).port)
    store.models["tiny:latest"] = {}
    # Like a runner that hangs, this child ignores SIGTERM.
    runner = subprocess.Popen(["/bin/sh", "-c", "trap '' TERM; exec sleep 600"])
    started = {"pids": [os.getpid(), runner.pid], "environ": dict(os.environ), "argv": sys.argv[1:]}
    Path(os.environ["STARTED"]).write_text(json.dumps(started))
    store.serve_forever()
