"""The tools that an agent may call on its draft. None of its own touches the owner's folder."""

from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from services.manager.builds import edits
from services.manager.builds.briefing import cut
from services.manager.builds.edits.paths import resolve
from services.manager.builds.evidence.suite import failures
from services.manager.builds.job import Job
from services.manager.builds.repository.outline import outline
from services.manager.builds.repository.tree import Tree
from services.manager.builds.tools.servers import ServerTool
from shared.errors import Failed, InvalidInput, Unavailable
from shared.models.chat import ToolCall
from shared.text import printable
from shared.tracing import capture, tool_span

COMMAND_SECONDS = 300
MOST_NAMES_LISTED = 200
# Each tool's purpose and arguments. One that ends in ? may be left out.
_TOOLS = {
    "search": ("Find the lines that match a regular expression.", "pattern path?"),
    "list_files": ("List the files in a folder.", "path?"),
    "read_file": ("Read a file, or its lines from start to end.", "path start? end?"),
    "run_tests": ("Run the tests, or those in one file.", "path?"),
    "run": ("Run a shell command, with no network. New files that it makes are not kept.", "command"),
    "install": ("Fetch a package that the change needs.", "package"),
    "finish": ("Say that the work is done.", ""),
    "edit_file": ("Replace text that occurs once in a file.", "path old new"),
    "write_file": ("Write a whole file.", "path content"),
    "delete_file": ("Delete a file.", "path"),
}
WRITERS_TOOLS = tuple(_TOOLS)
READERS_TOOLS, EDITING_TOOLS = WRITERS_TOOLS[:4], WRITERS_TOOLS[-3:]


class Arguments(BaseModel):
    """Models bring the names of the tools that they were trained on."""

    path: str = Field("", validation_alias=AliasChoices("path", "file_path", "filename", "file"))
    pattern: str = Field("", validation_alias=AliasChoices("pattern", "query"), pattern=r"^[^\x00]*$")
    old: str = Field("", validation_alias=AliasChoices("old", "old_string", "old_str"))
    new: str = Field("", validation_alias=AliasChoices("new", "new_string", "new_str"))
    start: int = Field(1, validation_alias=AliasChoices("start", "start_line"))
    end: int = Field(0, validation_alias=AliasChoices("end", "end_line"))
    content: str = ""
    command: str = Field("", pattern=r"^[^\x00]*$")
    package: str = ""


class Toolbox:
    def __init__(self, job: Job, tree: Tree, names: Collection[str]) -> None:
        self._job = job
        self.tree = tree
        self._own = names
        # Those of the operator's MCP servers, by name.
        self.added: dict[str, ServerTool] = {}
        # The longest result. The conversation sets it from the model's context.
        self.tokens = 1000

    @property
    def names(self) -> list[str]:
        return [*self._own, *self.added]

    @property
    def specifications(self) -> list[dict[str, Any]]:
        """For models that call tools natively."""
        found = []
        for name in self._own:
            purpose, given = _TOOLS[name][0], _TOOLS[name][1].split()
            kinds = {
                one.rstrip("?"): {"type": "integer" if one in ("start?", "end?") else "string"}
                for one in given
            }
            schema = {
                "type": "object",
                "properties": kinds,
                "required": [one for one in given if one in kinds],
            }
            found.append((name, purpose, schema))
        found += [(tool.name, tool.description, tool.parameters) for tool in self.added.values()]
        return [
            {"type": "function", "function": {"name": name, "description": purpose, "parameters": schema}}
            for name, purpose, schema in found
        ]

    @property
    def signatures(self) -> list[str]:
        """For models that call tools in text. Code is better written in fences, so the editing tools go unsaid."""
        names = (name for name in self._own if name not in ("edit_file", "write_file"))
        own = [f"{name}({', '.join(_TOOLS[name][1].split())})" for name in names]
        return own + [tool.signature for tool in self.added.values()]

    async def use(self, calls: Sequence[ToolCall]) -> list[str]:
        """One reply's edits apply together or not at all."""
        before, results = self.tree, list[str]()
        for call in calls:
            try:
                results.append(cut(printable(await self._use(call)), self.tokens))
            except edits.Refused as refused:
                results.append(str(refused))
                if call.name in EDITING_TOOLS:
                    self.tree, undone = before, "Not done, since another edit in this reply was refused."
                    earlier = [
                        undone if one.name in EDITING_TOOLS else said
                        for one, said in zip(calls, results[:-1], strict=False)
                    ]
                    return [*earlier, results[-1], *[undone] * (len(calls) - len(results))]
        return results

    async def _use(self, call: ToolCall) -> str:
        if call.name not in self.names:
            return f"There is no such tool. Tools: {', '.join(self.names)}."
        with tool_span(call.name) as span:
            added = self.added.get(call.name)
            result = await (self._job.servers.call(added, call.arguments) if added else self._use_own(call))
            capture(
                span, {"tool.call.arguments": call.arguments, "tool.call.result": cut(result, self.tokens)}
            )
        return result

    async def _use_own(self, call: ToolCall) -> str:
        try:
            given = Arguments.model_validate(
                {name: one for name, one in call.arguments.items() if one is not None}
            )
        except ValidationError as error:
            raise edits.Refused(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}.") from error
        if lacking := [
            one
            for one in _TOOLS[call.name][1].split()
            if one[-1] != "?" and one not in given.model_fields_set
        ]:
            raise edits.Refused(f"{call.name} needs {' and '.join(lacking)}.")
        tool: Callable[[Arguments], Awaitable[str]] = getattr(self, f"_{call.name}")
        return await tool(given)

    async def _search(self, given: Arguments) -> str:
        try:
            found = await self.tree.search(given.pattern, "-P", under=_folder(given.path))
        except Failed:
            return "That is not a regular expression that can be used, or not a path in the repository."
        lines = [
            f"{match.path}:{match.line}: {match.text.strip()[:200]}" for match in found[: self.tokens // 30]
        ]
        more = [f"{len(found) - len(lines)} more matches. Narrow the search."] * (len(found) > len(lines))
        return "\n".join(lines + more) or "Nothing matches."

    async def _list_files(self, given: Arguments) -> str:
        return listing(self.tree, _folder(given.path))

    async def _read_file(self, given: Arguments) -> str:
        path = resolve(given.path, self.tree)
        if (text := self.tree.text(path)) is None:
            return f"There is no text file {path}."
        lines, room = text.removesuffix("\n").split("\n"), self.tokens * 3 - 200
        start, end = max(given.start, 1), min(given.end if given.end > 0 else len(lines), len(lines))
        if (
            len(text) > room
            and not given.model_fields_set & {"start", "end"}
            and (shape := outline(path, text))
        ):
            return f"{path} has {len(lines)} lines, too many for one reading. Give start and end. Its outline:\n{shape}"
        part = "\n".join(lines[start - 1 : end])
        part = part if len(part) <= room else part[:room].rpartition("\n")[0] or part[:room]
        return f"{path}, lines {start} to {start + part.count('\n')} of {len(lines)}\n{part}"

    async def _run_tests(self, given: Arguments) -> str:
        only = (
            [given.path if "::" in given.path else resolve(given.path, self.tree)]
            if _folder(given.path)
            else []
        )
        tested = await self._job.examiner.test(
            self.tree, [one for one in only if one.partition("::")[0] in self.tree]
        )
        failed = [case for case in tested.cases if case.status == "failed"]
        counts = f"{tested.found} found, {tested.passed} passed, {tested.failed} failed."
        return f"{counts}\n{self._job.redact(failures(failed))}".strip()

    async def _run(self, given: Arguments) -> str:
        ran = await self._job.environment.shell(self.tree, given.command, COMMAND_SECONDS)
        result = f"Exit code {ran.exit_code}.\n{self._job.redact(ran.output)}"
        try:
            texts = [(content or b"").decode(errors="replace") for content in ran.changes.values()]
            olds = [(self.tree.read(path) or b"").decode(errors="replace") for path in ran.changes]
            if any(
                self._job.redact(new) != new and self._job.redact(old) == old
                for new, old in zip(texts, olds, strict=True)
            ):
                raise edits.Refused("It copied from a private file.")
            self._change(self.tree.with_files(ran.changes))
        except edits.Refused as refused:
            result += f"\nIts changes to files were not kept. {refused}"
        return result

    async def _install(self, given: Arguments) -> str:
        order, wanted = self._job.work.order, self._job.journal.state.build.packages
        question = (
            f"Fetch the package {given.package[:200]}?",
            "Models invent names, so check this one first.",
        )
        is_allowed = order.allow_install or given.package in order.packages
        if not (
            is_allowed
            or (len(given.package) <= 200 and await self._job.questions.approves("package", *question))
        ):
            wanted += [name for name in [given.package[:200]] if name not in wanted]
            return "The user has not approved that package. Do without it if you can."
        try:
            return await self._job.examiner.install(given.package)
        except (InvalidInput, Unavailable) as error:
            return str(error)

    async def _finish(self, _: Arguments) -> str:
        return "The checks will run now."

    async def _edit_file(self, given: Arguments) -> str:
        return self._change(edits.replace(self.tree, given.path, given.old, given.new))

    async def _write_file(self, given: Arguments) -> str:
        return self._change(
            edits.write(self.tree, given.path, given.content, self._job.work.removable(self.tree))
        )

    async def _delete_file(self, given: Arguments) -> str:
        return self._change(self.tree.with_files({resolve(given.path, self.tree): None}))

    def _change(self, tree: Tree) -> str:
        self.tree = self._job.work.check_edits(self.tree, tree)
        return "Done."


def listing(tree: Tree, folder: str) -> str:
    """A folder's files, or where they are many, what lies directly in it."""
    prefix = f"{folder}/" * bool(folder)
    names = [name for name in tree.names if name.startswith(prefix)]
    if len(names) > MOST_NAMES_LISTED // 4:
        counts = Counter(prefix + "".join(name.removeprefix(prefix).partition("/")[:2]) for name in names)
        names = [f"{name} ({count} files)" if name.endswith("/") else name for name, count in counts.items()]
    return "\n".join(["Files:", *names[:MOST_NAMES_LISTED]]) if names else "There are no files there."


def _folder(path: str) -> str:
    return "" if (path := path.replace("\0", "").removeprefix("./").strip("/")) == "." else path
