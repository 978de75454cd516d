"""Each peer's settings and command line, as its manual gives them for a local OpenAI-compatible server."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.repairs import relay
from benchmarks.repairs.served import Served

URL = f"http://127.0.0.1:{relay.PORT}/v1"
NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}
# Their libraries would otherwise fetch prices and tokenizers, and they would open help pages or ask for a key.
VARIABLES = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
    "BROWSER": "true",
    "MSWEA_CONFIGURED": "true",
}
# A peer's own record of the conversation, in its home.
TRANSCRIPT = "transcript"


@dataclass(frozen=True)
class Assignment:
    home: Path
    model: Served
    request: str
    test_command: str
    test_files: list[str]


def aider(edit_format: str, given: Assignment) -> list[str | Path]:
    home, name = given.home, f"openai/{given.model.name}"
    settings = {"name": name, "edit_format": edit_format, "use_repo_map": True}
    facts = {"max_input_tokens": given.model.context, "litellm_provider": "openai", "mode": "chat"}
    (home / ".aider.model.settings.yml").write_text(
        json.dumps([settings | {"extra_params": {"extra_body": NO_THINKING}}])
    )
    (home / ".aider.model.metadata.json").write_text(json.dumps({name: facts}))
    # With --yes-always it would add each test file that the request names, whole, and fill a small context.
    (home / "ignore").write_text("".join(f"/{path}\n" for path in given.test_files))
    return [
        *("--model", name, "--openai-api-base", URL, "--openai-api-key", given.model.key),
        *("--yes-always", "--auto-test", "--test-cmd", given.test_command, "--aiderignore", home / "ignore"),
        # Commit messages and summaries of the chat would cost it model time that solves nothing.
        *("--no-auto-commits", "--no-dirty-commits", "--max-chat-history-tokens", "1000000"),
        *("--no-analytics", "--no-check-update", "--no-show-release-notes", "--no-show-model-warnings"),
        *("--no-detect-urls", "--disable-playwright", "--no-pretty", "--no-fancy-input", "--no-gitignore"),
        *("--llm-history-file", home / TRANSCRIPT, "--message", given.request),
    ]


def mini_swe_agent(given: Assignment) -> list[str | Path]:
    model = {
        "model_name": f"openai/{given.model.name}",
        "model_kwargs": {"api_base": URL, "api_key": given.model.key, "extra_body": NO_THINKING},
        "context_window": given.model.context,
        "cost_tracking": "ignore_errors",
    }
    # It would give up after three badly formed replies in a row. Here only the time limit stops it.
    agent = {"max_consecutive_format_errors": 0}
    (settings := given.home / "local.yaml").write_text(json.dumps({"model": model, "agent": agent}))
    return [
        *("--config", "mini_textbased.yaml", "--config", settings, "--yolo", "--exit-immediately"),
        *("--cost-limit", "0", "--output", given.home / TRANSCRIPT, "--task", given.request),
    ]


PEERS: dict[str, Callable[[Assignment], list[str | Path]]] = {
    # Its manual advises whole files for a weak model, but a CPU cannot write a long one in the time.
    "aider": partial(aider, "whole"),
    "aider-diff": partial(aider, "diff"),
    "mini-swe-agent": mini_swe_agent,
}
