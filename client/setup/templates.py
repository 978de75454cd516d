"""The chat template of a model in an Ollama before 0.30, which recognises few and runs the rest with none."""

from typing import Any

from pydantic import BaseModel

from shared.errors import InvalidInput

_NO_TEMPLATE = "{{ .Prompt }}"


class Imported(BaseModel):
    """Ollama's verbose description of a model."""

    template: str = _NO_TEMPLATE
    modelfile: str = ""
    model_info: dict[str, Any] = {}


def _format(
    before_role: str, after_role: str, end: str, stop: list[str], opening: str = ""
) -> dict[str, Any]:
    # Unlike Ollama's stock templates, this leaves a last turn by the assistant open, to be continued.
    template = (
        "{{- range $i, $_ := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}"
        + (before_role + "{{ .Role }}" + after_role)
        + ('{{ if eq .Role "assistant" }}' + opening + "{{ end }}{{ .Content }}")
        + ("{{ if not $last }}" + end)
        + ('{{ else if ne .Role "assistant" }}' + end + before_role + "assistant" + after_role + opening)
        + "{{ end }}{{ end }}"
    )
    return {"template": template, "parameters": {"stop": stop}}


_CHATML = ("<|im_start|>", "\n", "<|im_end|>\n", ["<|im_start|>", "<|im_end|>"])
_LLAMA = ("<|start_header_id|>", "<|end_header_id|>\n\n", "<|eot_id|>", ["<|start_header_id|>", "<|eot_id|>"])
_GRANITE = ("<|start_of_role|>", "<|end_of_role|>", "<|end_of_text|>\n", ["<|start_of_role|>"])
# What Qwen3's and SmolLM3's own templates write when they are told not to think.
_NO_THOUGHT = "<think>\n\n</think>\n\n"


def chat_format(model: Imported, source: str, own_template: str = "") -> dict[str, Any]:
    """What to add to the request that creates the model. Its special tokens give its format away."""
    if "\nRENDERER " in model.modelfile:
        return {}
    tokens = model.model_info.get("tokenizer.ggml.tokens") or []
    end_token = dict(enumerate(tokens)).get(model.model_info.get("tokenizer.ggml.eos_token_id", -1))
    # Phi-4 shares ChatML's end token and lays its turns out differently.
    if end_token == "<|im_end|>" and "<|im_sep|>" not in tokens:
        return _format(*_CHATML, opening=_NO_THOUGHT if "enable_thinking" in own_template else "")
    if end_token == "<|eot_id|>":
        return _format(*_LLAMA)
    if "<|start_of_role|>" in tokens:
        return _format(*_GRANITE)
    if model.template.strip() != _NO_TEMPLATE:
        return {}
    raise InvalidInput(
        f"{source} has no chat template that Ollama or Homecrew knows, and would talk nonsense without one. "
        "Name an instruct model, install the latest Ollama, or set HOMECREW_ENGINE=builtin."
    )
