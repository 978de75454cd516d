"""Starting and stopping the process of each model."""

import asyncio
import json
import os
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from client.engine.gguf import metadata
from client.engine.store import Store
from shared.errors import Failed, NotFound
from shared.models.chat import ModelFacts
from shared.models.context import SLOTS, cache_bytes, context_size, largest_context
from shared.models.hardware import main_memory
from shared.settings import Settings

SAMPLES = 4
# After this long without a call, a model gives its memory back until the next.
IDLE_SECONDS = 900
# The share of memory for the prompts that are not in a slot just now.
_FOR_IDLE_PROMPTS = 1 / 12
# Threads that spin while they wait for each other crawl when any other program needs one of a few cores.
_FEW_CORES, _YIELDING = 4, {"GOMP_SPINCOUNT": "300"}
_LOGGED_ERROR = re.compile(r"(?m)^[\d.]+ E (.*)")


@dataclass(frozen=True)
class _Worker:
    process: asyncio.subprocess.Process
    url: str


@lru_cache
def _metadata(path: Path, changed: int) -> dict[str, Any]:
    return metadata(path)


class Workers:
    def __init__(self, settings: Settings, key: str) -> None:
        self.store = Store(settings.cache_dir)
        self._settings = settings
        self._key = key
        self._log = settings.home / "logs" / "engine.log"
        self._log_mode = "wb"
        # Least recently used first.
        self._running: dict[str, _Worker] = {}
        self._changing = asyncio.Lock()

    async def facts(self, name: str) -> ModelFacts:
        return (await self._plan(name))[0]

    async def load(self, name: str) -> str:
        """The model's address. One that died is started again."""
        async with self._changing:
            worker = self._running.pop(name, None)
            if worker is None or worker.process.returncode is not None:
                _, order = await self._plan(name)
                while len(self._running) >= self._settings.max_loaded:
                    await _stop(self._running.pop(next(iter(self._running))).process)
                worker = await self._start(order)
            self._running[name] = worker
            return worker.url

    async def unload(self, *names: str) -> None:
        async with self._changing:
            for name in names or list(self._running):
                if worker := self._running.pop(name, None):
                    await _stop(worker.process)

    async def _plan(self, name: str) -> tuple[ModelFacts, dict[str, Any]]:
        if not (parts := self.store.models().get(name)):
            raise NotFound(f"There is no model {name}.")
        info = await asyncio.to_thread(_metadata, parts[0], parts[0].stat().st_mtime_ns)
        context = context_size(info, self._settings.context)
        # All slots share it. It holds one whole context, and more where memory allows.
        pool = max(context, min(SLOTS * context, largest_context(info)))
        template = info.get("tokenizer.chat_template") or ""
        able = {"completion": True, "tools": "tool_calls" in template, "thinking": "<think>" in template}
        facts = ModelFacts(
            name=name,
            context=context,
            capabilities=[capability for capability, has in able.items() if has],
            memory=sum(part.stat().st_size for part in parts) + pool * cache_bytes(info),
            samples=SAMPLES,
        )
        sizes = {"context": context, "pool": pool, "cache": int(main_memory() * _FOR_IDLE_PROMPTS)}
        order = {
            "name": name,
            "path": str(parts[0]),
            "key": self._key,
            "slots": SAMPLES,
            "idle": IDLE_SECONDS,
        }
        return facts, order | sizes

    async def _start(self, order: dict[str, Any]) -> _Worker:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        self._log.open(self._log_mode).close()
        self._log_mode, logged = "ab", self._log.stat().st_size
        environ = {
            **(_YIELDING if (os.process_cpu_count() or 1) <= _FEW_CORES else {}),
            **self._settings.environ,
        }
        with self._log.open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", Path(__file__).with_name("worker.py")),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=log,
                env={name: value for name, value in environ.items() if not name.startswith("HOMECREW_")},
                start_new_session=True,
            )
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(json.dumps(order).encode() + b"\n")
            if url := (await process.stdout.readline()).decode().strip():
                return _Worker(process, f"{url}/v1")
            await process.wait()
        except asyncio.CancelledError:
            await _stop(process)
            raise
        error = _LOGGED_ERROR.search(self._log.read_bytes()[logged:].decode(errors="replace"))
        raise Failed(f"It did not load ({error[1] if error else f'exit code {process.returncode}'})")


async def _stop(process: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.communicate()
