"""What a model is told: the prompts, and the state of the code fitted to its context."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import Environment, StrictUndefined
from pydantic import BaseModel, ConfigDict

from services.manager.builds.repository.outline import fence_tag, outline
from services.manager.builds.repository.settings import settings_file
from services.manager.builds.repository.tree import Tree
from shared.builds import PromptName
from shared.datafiles import read_toml, validated
from shared.errors import ContextOverflow
from shared.models.chat import estimate_tokens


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
    def __init__(self, folder: Path, given: Mapping[PromptName, str] | None = None) -> None:
        shipped = read_toml(Path(__file__).with_name("prompts.toml"))
        path, own = settings_file(folder, "prompts.toml")
        own |= {str(name): text for name, text in (given or {}).items()}
        self.system = validated(SystemPrompts, shipped["system"] | own, path)
        self.has_own_review = bool(own.keys() & {"verify", "house_rules"})
        self.has_own_report = "report" in own
        self._tasks: dict[str, str] = shipped["tasks"]
        self._jinja = Environment(undefined=StrictUndefined)

    def task(self, template: str, /, **values: object) -> str:
        return self._jinja.from_string(self._tasks[template]).render(values).strip()


def fenced(path: str, code: str, heading: str | None = None) -> str:
    fence = "````" if "```" in code else "```"
    return f"{heading or path}\n{fence}{fence_tag(path)}\n{code.rstrip()}\n{fence}"


async def fenced_diff(heading: str, tree: Tree, tokens: int) -> str:
    return f"{heading}:\n````diff\n{cut(await tree.diff(), tokens).rstrip()}\n````"


def cut(text: str, tokens: int) -> str:
    """Keep the start and the end, where the cause and the error are."""
    half = tokens * 3 // 2
    return text if len(text) <= 2 * half else f"{text[:half]}\n[...]\n{text[-half:]}"


def briefing(request: str, files: Mapping[str, str], parts: Sequence[str], tokens: int) -> str:
    """Files shrink to outlines and then to names, the last first. The request and `parts` stay whole.

    What seldom changes comes first, since a model server reuses the start of the last prompt.
    """
    shown = {path: fenced(path, code) for path, code in files.items()}
    spare = tokens - sum(map(estimate_tokens, (request, *parts, *shown.values())))
    for shrink in (_outlined, _named, _left_out):
        for path in reversed(list(files)):
            if spare < 0:
                shorter = min(shrink(path, files[path]), shown[path], key=len)
                spare += estimate_tokens(shown[path]) - estimate_tokens(shorter)
                shown[path] = shorter
    if spare < 0:
        raise ContextOverflow(
            "The request cannot fit in the model's context. Raise HOMECREW_CONTEXT, or ask for less at a time."
        )
    return "\n\n".join(filter(None, (request, *shown.values(), *parts)))


def _outlined(path: str, code: str) -> str:
    return f"{path} (outline only)\n{outline(path, code)}"


def _named(path: str, _: str) -> str:
    return f"{path} (not shown)"


def _left_out(*_: str) -> str:
    return ""
