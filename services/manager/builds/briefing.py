"""What a model is told: the prompts, and the state of the project fitted to its context."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

from jinja2 import Environment, StrictUndefined
from pydantic import BaseModel, ConfigDict

from services.manager.builds.workspace import SETTINGS_FOLDER
from shared.builds import Check, PromptName
from shared.datafiles import read_toml, validated
from shared.errors import Conflict, ContextOverflow
from shared.models.chat import estimate_tokens

LONGEST_OUTPUT = 1500
_TAGS = {".py": "python", ".js": "javascript", ".steps": "text", ".md": "markdown"}
_DECLARATION = re.compile(r"\s*(?:(?:async )?def|class|function|public|interface|enum|record|package) ")


class SystemPrompts(BaseModel):
    model_config = ConfigDict(extra="forbid")

    plan: str
    generate: str
    verify: str
    test: str
    package: str
    report: str
    house_rules: str


class Prompts:
    def __init__(self, project: Path, given: Mapping[PromptName, str] | None = None) -> None:
        shipped = read_toml(Path(__file__).with_name("prompts.toml"))
        path = project / SETTINGS_FOLDER / "prompts.toml"
        if path.exists() and (path.is_symlink() or path.parent.is_symlink()):
            raise Conflict(f"{path} is behind a link, which is never read through. Copy the file there.")
        own = (read_toml(path) if path.exists() else {}) | dict(given or {})
        self.system = validated(SystemPrompts, shipped["system"] | own, path)
        self.has_own_review = bool(own.keys() & {"verify", "house_rules"})
        self._tasks: dict[str, str] = shipped["tasks"]
        self._jinja = Environment(undefined=StrictUndefined)

    def task(self, name: str, **values: object) -> str:
        return self._jinja.from_string(self._tasks[name]).render(values).strip()


def fence_for(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return "```" + _TAGS.get(suffix, suffix.removeprefix("."))


def outline(code: str) -> str:
    return "\n".join(line.rstrip("{ ") for line in code.splitlines() if _DECLARATION.match(line))


def briefing(
    request: str,
    task: str,
    *,
    files: Mapping[str, str],
    needed: Sequence[str] = (),
    checks: Sequence[Check] = (),
    tokens: int,
) -> str:
    """Files shrink to outlines and then to names, the last first, except those `needed` whole.

    What seldom changes comes first, since a model server reuses the start of the last prompt.
    """
    results = [f"{check.summary}\n{check.output[:LONGEST_OUTPUT]}".strip() for check in checks]
    shown = {path: _whole(path, code) for path, code in files.items()}
    spare = tokens - sum(map(estimate_tokens, (request, task, *results, *shown.values())))
    for shrink in (_outlined, _named, _left_out):
        for path in reversed(list(files)):
            if spare < 0 and path not in needed:
                shorter = min(shrink(path, files[path]), shown[path], key=len)
                spare += estimate_tokens(shown[path]) - estimate_tokens(shorter)
                shown[path] = shorter
    if spare < 0:
        raise ContextOverflow(
            f"{' and '.join(['The request', *needed])} cannot fit in the model's context. "
            "Raise HOMECREW_CONTEXT, or ask for less at a time."
        )
    return "\n\n".join(filter(None, (request, *shown.values(), *results, task)))


def _whole(path: str, code: str) -> str:
    return f"{path}\n{fence_for(path)}\n{code.rstrip()}\n```"


def _outlined(path: str, code: str) -> str:
    return f"{path} (outline only)\n{outline(code)}"


def _named(path: str, _: str) -> str:
    return f"{path} (not shown)"


def _left_out(*_: str) -> str:
    return ""
