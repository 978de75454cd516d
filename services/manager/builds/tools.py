"""The tools that an agent may call on its draft of the project. Nothing here touches the real folder."""

from collections.abc import Collection
from typing import Any

from services.manager.builds.assignment import Assignment, texts
from services.manager.builds.replies import clean_path
from services.manager.builds.toolchains.toolchain import Files
from shared.builds import Call
from shared.models.chat import ToolCall
from shared.moderation.secrets import mask

LONGEST_RESULT = 6000
_TOOLS = {
    "list_files": ("List the project's files.", ()),
    "read_file": ("Read one file.", ("path",)),
    "compile": ("Compile the project.", ()),
    "run": ("Run the program on this input.", ("input",)),
    "run_tests": ("Run the tests.", ()),
    "write_file": ("Write one whole file.", ("path", "content")),
}
WRITERS_TOOLS = tuple(_TOOLS)
READERS_TOOLS = WRITERS_TOOLS[:-1]


def specifications(names: Collection[str]) -> list[dict[str, Any]]:
    """For models that call tools natively."""
    return [
        {
            "type": "function",
            "function": {
                "name": name,
                "description": _TOOLS[name][0],
                "parameters": {
                    "type": "object",
                    "properties": {parameter: {"type": "string"} for parameter in _TOOLS[name][1]},
                    "required": list(_TOOLS[name][1]),
                },
            },
        }
        for name in names
    ]


def signatures() -> str:
    """For models that call tools in text. Files are better written in fences, so that tool goes unsaid."""
    return ", ".join(f"{name}({', '.join(_TOOLS[name][1])})" for name in READERS_TOOLS)


def are_worth_using(calls: list[ToolCall], used: list[ToolCall]) -> bool:
    """Small models call tools that do not exist, or the same one for ever. Adds the calls to `used`."""
    new = [call for call in calls if call.name in READERS_TOOLS and call not in used]
    used += new
    return bool(new)


def path_in(call: ToolCall, known: Collection[str]) -> str:
    given = (call.arguments.get(name) for name in ("path", "file_path", "filename", "file", "name"))
    return clean_path(str(next(filter(None, given), "")), known)


def described(call: ToolCall, result: str | None) -> Call:
    argument = path_in(call, ()) or str(next(iter(call.arguments.values()), ""))
    return Call(name=mask(call.name)[:40], argument=mask(argument)[:120], result=result)


async def use(work: Assignment, files: Files, call: ToolCall) -> str:
    match call.name:
        case "list_files":
            result = "\n".join(files) or "There are no files yet."
        case "read_file":
            result = texts(files).get(path_in(call, files), "There is no such text file.")
        case "compile":
            result = (await work.toolchain.compile(files)).output or "It compiles."
        case "run":
            ran = await work.toolchain.run(files, stdin=str(call.arguments.get("input", "")))
            result = f"{ran.ending}\n{ran.output}"
        case "run_tests":
            tested = await work.toolchain.test(files)
            result = f"{tested.found} found, {tested.passed} passed, {tested.failed} failed.\n{tested.output}"
        case _:
            result = f"There is no such tool. Tools: {signatures()}."
    cut = "\n(The rest is cut off.)" if len(result) > LONGEST_RESULT else ""
    return f"{call.name[:40]}: {result[:LONGEST_RESULT]}{cut}"
