"""The chat template of an imported model. Ollama recognises few, and runs the rest with none."""

from typing import Any

from pydantic import BaseModel

from shared.errors import InvalidInput

_NO_TEMPLATE = "{{ .Prompt }}"


class Imported(BaseModel):
    """Ollama's verbose description of a model."""

    template: str = _NO_TEMPLATE
    modelfile: str = ""
    model_info: dict[str, Any] = {}


def _format(before_role: str, after_role: str, end: str, stop: list[str]) -> dict[str, Any]:
    # Unlike Ollama's stock templates, this leaves a last turn by the assistant open, to be continued.
    template = (
        "{{- range $i, $_ := .Messages }}{{ $last := eq (len (slice $.Messages $i)) 1 }}"
        + (before_role + "{{ .Role }}" + after_role + "{{ .Content }}")
        + ("{{ if not $last }}" + end)
        + ('{{ else if ne .Role "assistant" }}' + end + before_role + "assistant" + after_role)
        + "{{ end }}{{ end }}"
    )
    return {"template": template, "parameters": {"stop": stop}}


# A chat model's end-of-text token gives its format away.
_BY_END_TOKEN = {
    "<|im_end|>": _format("<|im_start|>", "\n", "<|im_end|>\n", ["<|im_start|>", "<|im_end|>"]),
    "<|eot_id|>": _format(
        "<|start_header_id|>", "<|end_header_id|>\n\n", "<|eot_id|>", ["<|start_header_id|>", "<|eot_id|>"]
    ),
}


def chat_format(model: Imported, source: str) -> dict[str, Any]:
    """What to add to the request that creates the model."""
    if "\nRENDERER " in model.modelfile:
        return {}
    tokens = model.model_info.get("tokenizer.ggml.tokens") or []
    end_token = dict(enumerate(tokens)).get(model.model_info.get("tokenizer.ggml.eos_token_id", -1))
    # Phi-4 shares ChatML's end token and lays its turns out differently.
    if end_token in _BY_END_TOKEN and "<|im_sep|>" not in tokens:
        return _BY_END_TOKEN[end_token]
    if model.template.strip() != _NO_TEMPLATE:
        return {}
    raise InvalidInput(
        f"{source} has no chat template that Ollama or Homecrew knows, and would talk nonsense without one. "
        "Name an instruct model, or import this one with `ollama create` and a Modelfile with its TEMPLATE."
    )
