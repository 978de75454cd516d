"""What a model setting names: a model in Ollama, a Hugging Face repository, or a local file or folder."""

import hashlib
import re
from dataclasses import dataclass
from typing import Literal

from shared.datafiles import expanded

_HUB = re.compile(r"^(?:hf:(?://)?|(?:https?://)?(?:www\.)?(?:hf|huggingface)\.co/)", re.I)


@dataclass(frozen=True)
class Source:
    kind: Literal["ollama", "huggingface", "path"]
    # The Ollama name, `owner/repository` with an optional `:quantisation`, or the absolute path.
    location: str
    # What Ollama calls it once it is installed.
    name: str


def source_of(setting: str) -> Source:
    """`owner/name` is also how Ollama's library names users' models: an installed one of that name wins."""
    repository = _HUB.sub("", setting).strip("/")
    # As copied from a browser: the model's page, its files, or one of them.
    if on_hub := _HUB.match(setting):
        repository = re.sub(r"/(?:blob|resolve)/main/", ":", repository.partition("?")[0])
        repository = repository.removesuffix("/tree/main")
    is_file = setting.lower().endswith(".gguf") and not on_hub and not re.match(r"[^/]+/[^/]+:", setting)
    if is_file or setting.startswith(("/", "./", "../", "~")):
        path = expanded(setting).absolute()
        tag = hashlib.sha256(str(path.resolve()).encode()).hexdigest()[:8]
        return Source("path", str(path), f"homecrew/{_slug(path.name.removesuffix('.gguf'))}:{tag}")
    repository = repository.removesuffix(":latest")  # Ollama's word for the default quantisation.
    if found := re.fullmatch(r"([\w-][\w.-]*)/([\w.-]+)(?::([\w.-]+))?", repository):
        owner, name, tag = found.groups()
        if on_hub or "." not in owner:
            variant = _slug(f"{owner}-{tag}" if tag else owner)
            return Source("huggingface", repository, f"homecrew/{_slug(name)}:{variant}")
    return Source("ollama", setting, setting)


def full_name(name: str) -> str:
    """The form in which Ollama's names are compared."""
    name = name.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9._]+", "-", text.lower()).strip("-.")[:80] or "model"
