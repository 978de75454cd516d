"""One well-prompted call, whose reply is read as generously as a person would read it."""

import ast
import re
from pathlib import PurePosixPath

from benchmarks.builds.results import Attempt
from benchmarks.builds.tasks import SOLUTION, Function, Sources, Task
from shared.errors import Failed
from shared.models.chat import Prompt, Turn
from shared.models.ollama import Ollama

FUNCTION = "You are an expert Python programmer. Reply with the complete, correct function in one code block."
PROGRAM = (
    "You are an expert programmer. Write the complete, working program, with exactly the names asked for. "
    "For each file, give its name on a line of its own, then its whole content in a code block."
)
_FENCE = re.compile(r"^[ \t]*```([^\n]*)\n(.*?)(?:^[ \t]*```[ \t]*$|\Z)", re.S | re.M)
_JAVA_CLASS = re.compile(r"^public\s+(?:\w+\s+)?(?:class|interface|enum|record)\s+(\w+)", re.M)
_SUFFIXES = {"python": ".py", "javascript": ".js"}
_DEFINITIONS = (ast.Import, ast.ImportFrom, ast.FunctionDef, ast.ClassDef)


async def attempt(task: Task, ollama: Ollama, model: str) -> Attempt:
    system, tokens = (FUNCTION, 1024) if task.function else (PROGRAM, 3072)
    turns = [Turn(role="system", content=system), Turn(role="user", content=task.request)]
    try:
        reply = await ollama.chat(
            model, Prompt(turns=turns, max_tokens=tokens, temperature=0, repeat_penalty=1.0)
        )
    except Failed as error:
        return Attempt(sources={}, status="no reply", note=str(error))
    if task.function:
        sources = {SOLUTION: function_in(reply.text, task.function)}
    else:
        sources = files_in(reply.text, list(task.reference))
    return Attempt(sources=sources, status="cut off" if reply.cut_off else "replied", note=reply.text)


def function_in(reply: str, function: Function) -> str:
    """The task's own imports and helpers are supplied, and the reply's sample calls are dropped."""
    blocks = [found[2] for found in _FENCE.finditer(reply)] or [reply]
    code = next((block for block in blocks if f"def {function.entry_point}(" in block), blocks[0])
    lines = f"{function.prompt}\n{code}".split("\n")
    # Prose, or a line that was cut off, may follow the code.
    for end in range(len(lines), 0, -1):
        try:
            body = ast.parse("\n".join(lines[:end])).body
        except SyntaxError:
            continue
        return "\n\n".join(ast.unparse(node) for node in body if _is_needed(node, function.entry_point))
    return code


def _is_needed(node: ast.stmt, name: str) -> bool:
    is_constant = isinstance(node, ast.Assign | ast.AnnAssign) and f"{name}(" not in ast.unparse(node)
    return is_constant or isinstance(node, _DEFINITIONS)


def files_in(reply: str, wanted: list[str]) -> Sources:
    """A block with no name is the next wanted file of its kind. Later blocks, such as samples, replace none."""
    files: Sources = {}
    start = 0
    for found in _FENCE.finditer(reply):
        label, code = found[1].strip().lower(), found[2]
        before, start = reply[start : found.start()].strip().rpartition("\n")[2], found.end()
        suffix = _SUFFIXES.get(label, f".{label}")
        fitting = [name for name in wanted if not label.isalpha() or PurePosixPath(name).suffix == suffix]
        # Several files may share a block, each under a comment that names it.
        names = "|".join(map(re.escape, wanted))
        head, *named = re.split(rf"(?m)^(?:#|//|/\*|<!--)? *(?:File: *)?({names}):? *(?:\*/|-->)?$", code)
        if head.strip():
            classes = [f"{name}.java" for name in _JAVA_CLASS.findall(head)]
            free = [name for name in fitting if name not in files]
            mentioned = [name for name in free if name in f"{before} {found[1]}"]
            if classes:
                files = _java_files(head) | files
            elif free:
                files[(mentioned or free)[0]] = head
        files = dict(zip(named[::2], named[1::2], strict=True)) | files
    return files


def _java_files(code: str) -> Sources:
    """Java wants each public class in a file of its name."""
    imports = re.compile(r"^import .*\n", re.M)
    header, rest = "".join(imports.findall(code)), imports.sub("", code)
    classes = list(_JAVA_CLASS.finditer(rest))
    edges = [0, *(found.start() for found in classes[1:]), len(rest)]
    return {f"{found[1]}.java": header + rest[edges[n] : edges[n + 1]] for n, found in enumerate(classes)}
