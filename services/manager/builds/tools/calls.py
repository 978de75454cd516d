"""The tool calls in a reply. Many models write them as text."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

import json_repair

from services.manager.builds.edits.replies import CALL_START, Block, blocks
from shared.models.chat import Completion, ToolCall

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[{}]', re.DOTALL)
_FUNCTION = re.compile(r"<function=([\w.-]++)>(.*?)(</function>|\Z)", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([\w.-]++)>\n?(.*?)\n?(?:</parameter>|(?=<parameter=)|\Z)", re.DOTALL)
_CALL_TAGS = ("", "json", "xml", "tool", "tool_call", "tool_code", "text")
_NAMES_FILE = re.compile(r"\w\.[A-Za-z]++[*`:]*+$")
# Repair takes more than linear time.
_LONGEST_REPAIR = 20_000


def calls_in(completion: Completion, offered: Collection[str]) -> list[ToolCall]:
    if completion.tool_calls:
        return list(completion.tool_calls)
    text = completion.text.replace("\r\n", "\n")
    in_files = {n for block in blocks(text) if _is_file(block) for n in block.span}
    calls, end, line, counted = [], 0, 0, 0
    while start := CALL_START.search(text, end):
        line, counted, end = line + text.count("\n", counted, start.start()), start.start(), start.end()
        if line not in in_files:
            end, found = (_tagged if start[0].startswith("<") else _json)(
                text, start.start(), completion.cut_off
            )
            calls += [call for call in _checked(found) if call.name in offered]
    return calls


def _is_file(block: Block) -> bool:
    opens_with_call = "".join(block.lines[:3]).lstrip().startswith(("{", "[", "<tool_call>", "<function="))
    return block.tag not in _CALL_TAGS or not opens_with_call or bool(_NAMES_FILE.search(block.heading))


def _tagged(text: str, start: int, cut_off: bool) -> tuple[int, object]:
    if not (found := _FUNCTION.match(text, start)):
        return start + 1, None
    call = {"name": found[1], "arguments": dict(_PARAMETER.findall(found[2]))}
    return found.end(), call if found[3] or not cut_off else None


def _json(text: str, start: int, cut_off: bool) -> tuple[int, object]:
    depth, end = 0, len(text)
    for token in _TOKEN.finditer(text, start):
        if not (depth := depth + (token[0] == "{") - (token[0] == "}")):
            end = token.end()
            break
    with suppress(ValueError, RecursionError):
        return end, json.loads(text[start:end], strict=False)
    # Repair would also close a file's text that was cut off half way.
    if not (depth and cut_off) and end - start < _LONGEST_REPAIR:
        with suppress(ValueError, RecursionError):
            return end, json_repair.loads(text[start:end])
    return end, None


def _checked(found: object) -> Iterator[ToolCall]:
    if isinstance(found, dict) and found.keys() & {"arguments", "parameters"}:
        with suppress(ValueError, RecursionError):
            given = found.get("arguments", found.get("parameters"))
            given = json.loads(given, strict=False) if isinstance(given, str) else given
            # Through JSON, which refuses half a surrogate pair: nothing could store one.
            yield ToolCall.model_validate_json(
                json.dumps({"name": found.get("name"), "arguments": given or {}})
            )
