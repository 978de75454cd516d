"""aider, as its manual sets it up for Ollama, with the request's examples as its test command."""

import asyncio
import json
import os
import shlex
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from benchmarks.builds.grading import sources_in
from benchmarks.builds.results import Attempt
from benchmarks.builds.tasks import SOLUTION, Task
from services.manager.builds.environment.toolchain import Toolchain
from shared.errors import Unavailable
from shared.models.chat import ModelFacts

SECONDS = 240
ROOT = Path(__file__).resolve().parents[2]
FLAGS = (
    *("--edit-format", "whole", "--yes-always", "--auto-test", "--test-cmd", "sh ../test.sh"),
    # Commit messages and summaries of the chat would cost it model time that solves nothing.
    *("--no-git", "--max-chat-history-tokens", "1000000"),
    *("--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"),
    *("--no-detect-urls", "--disable-playwright", "--no-suggest-shell-commands"),
    *("--no-pretty", "--no-fancy-input"),
)
# Its libraries would otherwise fetch prices and tokenizers, and it would open help pages.
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "HF_HUB_OFFLINE": "1", "BROWSER": "true"}


async def attempt(task: Task, program: Path, url: str, model: ModelFacts, toolchain: Toolchain) -> Attempt:
    name = f"ollama_chat/{model.name}"
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        project, log = home / "project", home / "log"
        project.mkdir()
        _configure(home, task, name, model.context)
        env = {"PATH": os.environ["PATH"], "HOME": folder, "OLLAMA_API_BASE": url, "PYTHONUNBUFFERED": "1"}
        with log.open("w") as output:
            process = await asyncio.create_subprocess_exec(
                *(program, *FLAGS, "--model", name, "--message", task.request, SOLUTION),
                cwd=project,
                env=env | OFFLINE,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), SECONDS)
        finally:
            if timed_out := process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
        said = log.read_text(errors="replace")
        if process.returncode and not timed_out:
            raise Unavailable(f"aider did not run. Check its installation. It said: {said[-500:]}")
        status = "timed out" if timed_out else "finished"
        return Attempt(sources=sources_in(project, toolchain), status=status, note=said)


def _configure(home: Path, task: Task, name: str, context: int) -> None:
    settings = [{"name": name, "extra_params": {"num_ctx": context, "repeat_penalty": 1.0}}]
    metadata = {name: {"max_input_tokens": context, "litellm_provider": "ollama_chat", "mode": "chat"}}
    (home / ".aider.model.settings.yml").write_text(json.dumps(settings))
    (home / ".aider.model.metadata.json").write_text(json.dumps(metadata))
    (home / "prompt.py").write_text(task.function.prompt if task.function else "")
    command = shlex.join([sys.executable, "-m", "benchmarks.builds.examples", str(home)])
    (home / "test.sh").write_text(f"cd {shlex.quote(str(ROOT))} && exec {command}\n")
