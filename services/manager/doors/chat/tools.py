"""A caller's own tools: offering them to a model, and reading which of them it calls. The caller runs them."""

import json
import re
from dataclasses import dataclass
from typing import Any

from services.manager.builds.tools.calls import calls_in
from shared.errors import Failed
from shared.masking import masked_json
from shared.models.chat import Completion, ToolCall
from shared.moderation.secrets import MASK, mask

_IN_TEXT = 'To call a tool, reply with only {"name": "TOOL", "arguments": {}}. The tools:'
# Where a call that is written as text may begin, with whatever encloses it.
_MAY_BE_A_CALL = re.compile(r"""(?m)```|<tool_call|<function=|^[ \t]*+[{\[]|\{\s*+["']""")


@dataclass(frozen=True)
class Offer:
    # Each with its name, description and parameters.
    functions: list[dict[str, Any]]
    must_call: bool = False
    only_one: bool = False

    @property
    def specifications(self) -> list[dict[str, Any]]:
        return [{"type": "function", "function": function} for function in self.functions]

    @property
    def instructions(self) -> str:
        """For a model that is not given the tools natively."""
        return "\n".join([_IN_TEXT, *(json.dumps(one, ensure_ascii=False) for one in self.functions)])

    @property
    def schema(self) -> dict[str, Any]:
        """Leaves the model nothing to write but a call. Ollama has no other way to demand one."""
        calls = [
            {
                "type": "object",
                "properties": {"name": {"enum": [one["name"]]}, "arguments": one["parameters"]},
                "required": ["name", "arguments"],
            }
            for one in self.functions
        ]
        # A reference is relative to the root, which each function's parameters no longer are.
        shared = {
            name: part for one in self.functions for name, part in one["parameters"].get("$defs", {}).items()
        }
        return {"anyOf": calls} | ({"$defs": shared} if shared else {})

    def read(self, completion: Completion) -> tuple[str, list[ToolCall]]:
        """The model's words and its calls, with secrets masked in the words as in any reply."""
        calls = calls_in(completion, [one["name"] for one in self.functions]) if self.functions else []
        if self.must_call and not calls:
            raise Failed(
                f"{completion.model} made no call, which `tool_choice` demands. Allow more tokens, or try again."
            )
        text = before_calls(completion.text) if calls and not completion.tool_calls else completion.text
        calls = calls[:1] if self.only_one else calls
        calls = [ToolCall.model_validate(masked_json(one.model_dump())) for one in calls]
        if any(MASK in one.model_dump_json() for one in calls):
            raise Failed(
                f"{completion.model}'s call holds a secret or its mask, and would write the mask in a secret's place. "
                "Ask for an edit that leaves that line alone."
            )
        return mask(text).strip(), calls


def before_calls(text: str) -> str:
    """The start of a reply that is words for the reader, however the reply goes on."""
    return _MAY_BE_A_CALL.split(text, maxsplit=1)[0]
