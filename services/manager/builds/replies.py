"""Reading what a model wrote: files in fences, tool calls in text, and a reviewer's verdict."""

import json
import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from services.manager.builds.checks.examples import parse
from shared.models.chat import Completion, ToolCall

SUFFIXES = {"python": ".py", "py": ".py", "python3": ".py", "java": ".java", "html": ".html"} | {
    "css": ".css",
    "javascript": ".js",
    "js": ".js",
}
FILE_NAME = re.compile(
    r"(?<![\w./\\-])(?:[A-Z]:)?[\w./\\-]*\w\.(?:py|java|html|css|js|json|md|txt|toml|csv|ya?ml|steps)\b"
)
_FENCE = re.compile(r"( *+)(`{3,}+|~{3,}+) *+([^`]*+)")
_NOT_FILES = {"bash", "sh", "shell", "console", "output", "diff", "cmd"}
_NAMING_COMMENT = re.compile(r"(?i)\s*(?:#|//|/\*|<!--) *(?:file(?:name)?:)? *(\S+) *(?:\*/|-->)?\n")
_JAVA_TYPE = re.compile(r"(?m)^(public )?(?:final |abstract )?(?:class|interface|enum|record) (\w+)")
_TEST_START = re.compile(r"(?m)^[ \t]*+(?:def test|@Test\b|test:)")
_CALL_START = re.compile(r'\{\s*+"(?:name|arguments|parameters)"')

_REJECTS = re.compile(
    r"\b(?:reject(?:ed)?|(?:not|cannot|can't|don't) (?:be |yet )?approved?|(?:dis|un)approved?"
    r"|(?<!no )changes (?:are )?(?:needed|requested|required)|(?:needs?|requests?) (?:changes|work))\b"
)
_APPROVES = re.compile(r"(?:i )?(?:approved?|lgtm|accept(?:ed)?|looks good(?: to me)?)\s*+(?:$|[.!,:-])")
_HEDGES = re.compile(r"\?|\b(?:but|if|once|unless|however|except|after|false|maybe)\b|: *no\b(?! \w)")


@dataclass
class Block:
    tag: str
    heading: str
    code: str = ""
    closed: bool = False


@dataclass
class Reading:
    files: dict[str, str] = field(default_factory=dict)
    calls: list[ToolCall] = field(default_factory=list)


def continues(text: str) -> bool:
    """Whether a reply goes on from the start that it was given. Some chat templates begin a new turn."""
    fence = next(filter(None, map(_FENCE.fullmatch, text.split("\n"))), None)
    return text[:1].isspace() and not (fence and fence[3]) and not _CALL_START.match(text.lstrip())


def read(
    completion: Completion, known: Collection[str], expected: str | None, *, stops_at_fence: bool = False
) -> Reading:
    """The whole files and the tool calls in a reply. `expected` is the file that was asked for."""
    reading = Reading(calls=list(completion.tool_calls))
    blocks, prose = _split(completion.text)
    reading.calls += _calls(prose)
    if expected and not blocks and not reading.calls and _is_bare_code(expected, prose):
        blocks = [Block(tag="", heading=expected, code=prose, closed=not completion.cut_off)]
    for block in blocks:
        if block.code.lstrip().startswith(("{", "[", "<tool_call>")) and (calls := list(_calls(block.code))):
            reading.calls += calls
        elif block.closed or (stops_at_fence and not completion.cut_off):
            path = _path(block, known, expected)
            # Of two blocks for one file, the shorter is an excerpt or shows how to use it.
            if path and len(block.code.strip()) > len(reading.files.get(path, "").strip()):
                reading.files[path] = block.code.strip("\n").rstrip() + "\n"
    return reading


def whole_tests(completion: Completion, path: str) -> Completion:
    """A model that writes tests until it is cut off has still written the ones before the last."""
    starts = list(_TEST_START.finditer(completion.text))
    if len(starts) < 2:
        return completion
    # Decorators stand between the blank line and the test.
    blank = completion.text.rfind("\n\n", starts[-2].end(), starts[-1].start())
    return _ended_at(completion, blank if blank > 0 else starts[-1].start(), "\n}" * path.endswith(".java"))


def whole_rules(completion: Completion) -> Completion:
    """The same for a style sheet, up to the last rule that is closed."""
    end = completion.text.rfind("\n}")
    return _ended_at(completion, end, "\n}") if end > 0 else completion


def _ended_at(completion: Completion, end: int, closing: str) -> Completion:
    if not completion.cut_off:
        return completion
    blocks, _ = _split(completion.text)
    if not blocks or blocks[-1].closed:
        return completion
    text = f"{completion.text[:end].rstrip()}{closing}\n```"
    return completion.model_copy(update={"text": text, "cut_off": False})


def clean_path(name: str, known: Collection[str]) -> str:
    """The project's name for a file. What is not clear is left as it is, to be refused."""
    name = name.strip("*`'\" \t").replace("\\", "/")
    path = PurePosixPath(re.sub(r"^.*\bpath/to/(?:your/)?(?:project/)?", "", name))
    namesakes = {other for other in known if PurePosixPath(other).name == path.name != "__init__.py"}
    return namesakes.pop() if len(namesakes) == 1 else str(path)


def verdict(text: str) -> bool | None:
    """True for approval, False where changes are asked for, and None where it is not clear."""
    text = re.sub(r"[*#`\"{}>]", "", text.lower().replace("_", " "))
    stated = re.search(r"\b(?:status|verdict|decision)\s*+:\s*+(.*)", text)
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    headlines = [stated[1]] if stated else lines[:1] + lines[-1:]
    if any(map(_REJECTS.search, headlines)):
        return False
    return any(_APPROVES.match(line) and not _HEDGES.search(line) for line in headlines) or None


def _split(text: str) -> tuple[list[Block], str]:
    blocks: list[Block] = []
    prose, lines, heading = [], list[str](), ""
    opening: re.Match[str] | None = None
    for line in text.replace("\r\n", "\n").split("\n"):
        fence = _FENCE.fullmatch(line.rstrip())
        if opening is None and fence:
            opening, lines = fence, []
            blocks.append(Block(tag=fence[3], heading=heading))
        elif opening is None:
            prose.append(line)
            heading = line.strip() or heading
        elif fence and not fence[3] and opening[2] in fence[2] and len(fence[1]) < len(opening[1]) + 4:
            blocks[-1].code, blocks[-1].closed = textwrap.dedent("\n".join(lines)), True
            opening, heading = None, ""
        else:
            lines.append(line)
    if opening:
        blocks[-1].code = "\n".join(lines)
    return blocks, "\n".join(prose)


def _calls(text: str) -> Iterator[ToolCall]:
    decoder, end = json.JSONDecoder(strict=False), 0
    for start in _CALL_START.finditer(text):
        if start.start() >= end:
            try:
                found, end = decoder.raw_decode(text, start.start())
                given = found["parameters" if "parameters" in found else "arguments"]
                given = decoder.decode(given) if isinstance(given, str) else given
                # Through JSON, which refuses half a surrogate pair: nothing could store one.
                yield ToolCall.model_validate_json(
                    json.dumps({"name": found["name"], "arguments": given or {}})
                )
            except ValueError, KeyError:
                continue
            except RecursionError:  # Every start within it would go as deep again.
                return


def _is_bare_code(path: str, text: str) -> bool:
    if path.endswith(".py"):
        return bool(re.match(r"\s*(?:def|class|import|from) ", text) and parse(text))
    return bool(re.fullmatch(r"(?is)\s*(?:<!doctype.*</html>|(?:import|public|package) .*\})\s*", text))


def _path(block: Block, known: Collection[str], expected: str | None) -> str | None:
    language = re.split(r"[\s:]", block.tag.lower())[0]
    if language in _NOT_FILES:
        return None
    suffix = SUFFIXES.get(language, "")
    known = [*known, expected] if expected else known
    comment = _NAMING_COMMENT.match(block.code)
    for place in (block.tag, comment[1] if comment else "", block.heading[-200:]):
        names = [name for name in FILE_NAME.findall(place) if name.endswith(suffix)]
        if len(set(names)) == 1:
            return clean_path(names[0], known)
    if suffix == ".java" and (types := _JAVA_TYPE.findall(block.code)):
        return clean_path(max(types, key=lambda found: found[0])[1] + ".java", known)
    if expected and (expected.endswith(suffix) if suffix else language in ("", "text", "steps")):
        return expected
    same_kind = {path for path in known if suffix and path.endswith(suffix)}
    return same_kind.pop() if len(same_kind) == 1 else None
