"""A page's tests as a form to fill in: what goes in its real fields, what is clicked, and what then shows.

Asked for free steps, even under a schema, a small model invents buttons and messages.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic_core import from_json

from services.manager.builds.environment.results import Controls
from services.manager.builds.environment.web.steps import QUOTED
from shared.models.chat import Completion

TESTS = 3
MOST_CLICKS = 8
_TEXT = {"type": "string", "maxLength": 30}
_MUST_LAST = re.compile(r"(?i)localStorage|\b(?:after|across|survives?) (?:\w+ ){0,2}(?:reload|refresh)")
_MUST_NOT = re.compile(r"(?i)\b(?:no|not|never|without|reset|clear|lost|gone)(?:s|ed)?\b|n't")


class _Test(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    inputs: dict[str, str] = {}
    clicks: list[str] = []
    expected_text: str


@dataclass(frozen=True)
class PageForm:
    controls: Controls
    request: str
    code: str

    @property
    def inputs(self) -> dict[str, dict[str, Any]]:
        lists = {name: _one_of(options) for name, options in self.controls.lists.items() if options}
        found = dict.fromkeys(self.controls.fields, _TEXT) | lists
        return {name.removeprefix("#"): kind for name, kind in found.items()}

    @property
    def clicks(self) -> list[str]:
        return [*self.controls.buttons, *self.controls.boxes]

    @property
    def skeleton(self) -> str:
        test = {"inputs": dict.fromkeys(self.inputs, ""), "clicks": [""] * bool(self.clicks)}
        return json.dumps(
            {"tests": [{name: part for name, part in test.items() if part} | {"expected_text": ""}]}
        )

    @property
    def schema(self) -> dict[str, Any]:
        parts = {"inputs": _object(self.inputs)} if self.inputs else {}
        if self.clicks:
            parts["clicks"] = _list(_one_of(self.clicks), 1, MOST_CLICKS)
        return _object({"tests": _list(_object(parts | {"expected_text": _TEXT}), TESTS, TESTS)})

    def as_steps(self, completion: Completion) -> Completion:
        """The reply as a `.steps` file in a fence. One that is not such JSON stays as it is."""
        # Each test once: the same one three times is not three pieces of evidence.
        tests = list(dict.fromkeys(filter(None, map(self._steps, _tests_in(completion.text)))))
        if not tests:
            return completion
        seeing = [n for n, steps in enumerate(tests) if steps[-1].startswith("see")]
        sentences = re.split(r"[.\n]\s", self.request)
        if seeing and any(_MUST_LAST.search(one) and not _MUST_NOT.search(one) for one in sentences):
            tests[seeing[0]] += ("reload", tests[seeing[0]][-1])
        written = ("\n".join([f"test: {steps[-1]}".replace('"', ""), *steps]) for steps in tests)
        text = "\n\n".join(written)
        return completion.model_copy(update={"text": f"```text\n{text}\n```", "cut_off": False})

    def _steps(self, test: _Test) -> tuple[str, ...]:
        lists = {name.removeprefix("#") for name in self.controls.lists}
        given = {name: text for name, text in test.inputs.items() if text.strip()}
        typed = [text for name, text in given.items() if name not in lists]
        steps = [
            f"{'select' if name in lists else 'type'} {_quoted(text)} in {_quoted(name)}"
            for name, text in given.items()
        ]
        steps += [
            f"{'check' if name in self.controls.boxes else 'click'} {_quoted(name)}" for name in test.clicks
        ]
        steps += ['press "Enter"'] * bool(typed and not test.clicks)
        if not test.expected_text.strip():  # What was added and then removed.
            return (*steps, f"not see {_quoted(typed[0])}") if typed and len(test.clicks) > 1 else ()
        return () if self._is_invented(test) else (*steps, f"see {_quoted(test.expected_text)}")

    def _is_invented(self, test: _Test) -> bool:
        """Whether it expects a phrase that was not typed, that the request does not quote, and no code holds."""
        text = test.expected_text.lower()
        for typed in filter(None, test.inputs.values()):
            text = text.replace(typed.lower(), ".")
        known = " ".join([self.code, *(found[0] for found in QUOTED.finditer(self.request))]).lower()
        return any(phrase not in known for phrase in re.findall(r"\b[a-z]+(?: [a-z]+)+", text))


def _tests_in(reply: str) -> Iterator[_Test]:
    try:
        for one in from_json(reply[reply.index("{") :], allow_partial=True)["tests"]:
            yield _Test.model_validate(one)
    except ValueError, KeyError, TypeError:  # The last may be cut off.
        return


def _quoted(text: str) -> str:
    return json.dumps(" ".join(text.split()), ensure_ascii=False)


def _object(properties: dict[str, dict[str, Any]]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _one_of(names: list[str]) -> dict[str, Any]:
    return {"type": "string", "enum": names}


def _list(items: object, fewest: int, most: int) -> dict[str, Any]:
    return {"type": "array", "items": items, "minItems": fewest, "maxItems": most}
