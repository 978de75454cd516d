"""Taking the tool calls out of a message, so that each argument is read for what it is."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from shared.moderation.blocks import Block, blocks, kind_of_file

_PATH = "path|file|filename|file_path|filepath|file_name"
_OLD = "old|old_str|old_string|old_text|search|find"
_CODE = (
    "content|contents|code|source|file_text|new|new_str|new_string|new_text|replace|replacement|patch|diff"
)
# In these the author speaks. Any other argument is a program's input.
_SPEECH = re.compile(
    r"(?i)summar|reason|message|comment|expla|problem|issue|purpose|note|feedback|thought|answer|repl(?:y|ies)|"
    r"response|review|report|verdict|description|question|suggest|check|plan|step|^text$|^why$|^say$|^fix$"
)
_TAGGED = re.compile(r"(?s)<function=[\w.-]++>(.*?)(?:</function>|\Z)")
_PARAMETER = re.compile(r"(?s)<parameter=([\w.-]++)>\n?(.*?)(?:</parameter>|(?=<parameter=)|\Z)")
# As `spelled_out` writes the calls that a model server has parsed.
_SPELLED = re.compile(r"(?ms)^Calls [\w.-]++\n(?=\w++: )(.*?)(?=^Calls [\w.-]++$|\Z)")
_SPELLED_NAME = re.compile(r"(?m)^(\w++): ")
_JSON_START = re.compile(r"(?m)(?:^|(?<=[>\]])[ \t]?|(?<=: ))(?=\{\s*+\"|\[\s*+[{\"])")
_CALL_KEY = re.compile(r'"(?:arguments|parameters|args|tool|tool_name|action|input)"\s*+:')
# Each failure costs a pass over the text.
_MOST_FAILURES = 20


class _Arguments(list[tuple[str, object]]):
    """A JSON object that keeps both values of a repeated name."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Arguments, strict=False)


def without_calls(text: str) -> tuple[str, list[Block]]:
    """The text that is left, and what the calls held. A message that is all JSON is read like a call."""
    found: list[Block] = []

    def tagged(call: re.Match[str]) -> str:
        found.extend(_read(_Arguments(_PARAMETER.findall(call[1]))))
        return _PARAMETER.sub("", call[1])

    def spelled(call: re.Match[str]) -> str:
        found.extend(_read(_spelled_arguments(call[1])))
        return ""

    text = _SPELLED.sub(spelled, _TAGGED.sub(tagged, text)).strip("\n")
    rest, kept, at, failures = [], 0, 0, 0
    while failures < _MOST_FAILURES and (start := _JSON_START.search(text, at)):
        try:
            value, at = _DECODER.raw_decode(text, start.end())
            if at - start.end() == len(text) or _CALL_KEY.search(text, start.end(), at):
                found += list(_read(value))
                rest.append(text[kept : start.end()])
                kept = at
        except ValueError, RecursionError:
            at, failures = start.end() + 1, failures + 1
    return "".join([*rest, text[kept:]]), found


def _spelled_arguments(text: str) -> _Arguments:
    """A file's own lines can look like arguments, so only a path or more code ends one."""
    names: list[re.Match[str]] = []
    for name in _SPELLED_NAME.finditer(text):
        is_in_code = names and re.fullmatch(f"{_CODE}|{_OLD}", names[-1][1])
        if not is_in_code or re.fullmatch(f"{_PATH}|{_CODE}|{_OLD}", name[1]):
            names.append(name)
    ends = [name.start() for name in names[1:]] + [len(text)]
    return _Arguments((name[1], text[name.end() : end]) for name, end in zip(names, ends, strict=True))


def _read(value: object, name: str = "", path: str = "") -> Iterator[Block]:
    if isinstance(value, _Arguments):
        path = next((str(inner).strip() for key, inner in value if re.fullmatch(_PATH, key)), path)
        for key, inner in value:
            yield Block("old", key)
            yield from _read(inner, key, path)
    elif isinstance(value, list):
        for inner in value:
            yield from _read(inner, name, path)
    elif isinstance(value, str):
        yield from _argument(value, name, path)


def _argument(value: str, name: str, path: str) -> Iterator[Block]:
    if name == "arguments":  # OpenAI's form holds them as JSON inside a string.
        with suppress(ValueError, RecursionError):
            return iter(list(_read(_DECODER.decode(value), "", path)))
    if re.fullmatch(_CODE, name) or (path and name == "text"):
        return blocks(value, kind_of_file(path))
    if name in ("command", "cmd"):
        return blocks(value, "hash")
    return blocks(value) if _SPEECH.search(name) else iter([Block("old", value)])
