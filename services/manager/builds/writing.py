"""One step in which an agent writes files. It may use tools, and is asked again if nothing is usable."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from services.manager.builds import replies, tools
from services.manager.builds.assignment import Stub
from services.manager.builds.briefing import fence_for
from services.manager.builds.checks.examples import parse
from services.manager.builds.crew import LIVELY
from services.manager.builds.edits import refusal
from services.manager.builds.imports import with_imports
from services.manager.builds.job import Job
from services.manager.builds.toolchains.toolchain import Files
from shared.builds import Check
from shared.errors import ContextOverflow
from shared.models.chat import Completion, Prompt, ToolCall, Turn, estimate_tokens

FUNCTION_TOKENS = 400
FILE_TOKENS = 2000
MOST_TURNS = 8
CLOSING_FENCE = "\n```\n"
# After a function that was asked for, these begin a demonstration that was not.
_AFTERTHOUGHTS = ["\nprint(", "\nif __name__", "\nassert ", "\n# Test", "\n# Example"]


@dataclass
class Writing:
    agent: str
    system: str
    task: str
    # The message's text. It is judged once for each wording, so it says little.
    message: str
    shown: Mapping[str, str]
    # The file that is asked for, or None to leave that to the agent.
    path: str | None = None
    checks: Sequence[Check] = ()
    lively: bool = False
    tries: int = 2
    max_tokens: int = FILE_TOKENS
    stub: Stub | None = None
    # The first lines of the file, which the model is given to go on from.
    opening: str = ""
    # Makes this the writing of a test file, and says why the one that was written is no use.
    vet_test: Callable[[Files], Awaitable[str | None]] | None = None
    # Asks for JSON in place of a file, which `tidy` then makes into one.
    schema: dict[str, Any] | None = None
    tidy: Callable[[Completion], Completion] | None = None


async def write(job: Job, step: Writing, files: Files) -> Files | None:
    """The project with what the agent wrote, or None if that came to nothing."""
    prompt, draft, tries = await _first_prompt(job, step), dict(files), step.tries
    used: list[ToolCall] = []
    for turn in range(MOST_TURNS):
        key = job.key(f"{step.path}/{turn}", files)
        try:
            completion = _joined(job, step, prompt, await job.crew.ask(step.agent, key, step.message, prompt))
        except ContextOverflow:
            if not turn:
                raise
            break
        completion = step.tidy(completion) if step.tidy else completion
        known = [*draft, *(file.path for file in job.plan.files)]
        reading = replies.read(completion, known, step.path, stops_at_fence=bool(prompt.stop))
        calls = [call for call in reading.calls if call.name != "write_file"]
        writes = [call for call in reading.calls if call.name == "write_file"]
        for call in writes:
            if isinstance(content := call.arguments.get("content"), str):
                reading.files[tools.path_in(call, [*known, step.path or ""])] = content
        problems = await _apply(job, step, draft, reading.files)
        feedback = []
        if tools.are_worth_using(calls, used) and not (reading.files or problems):
            feedback = [await tools.use(job.work, draft, call) for call in calls[:5]]
        await job.tell_calls(step.agent, [*calls, *writes], feedback)
        if reading.files and not problems:
            return draft
        if not feedback:
            feedback = problems or [_why_nothing(step, completion)]
            await job.journal.once(f"Not written: {feedback[0].splitlines()[0]}", "\n".join(feedback))
            if (tries := tries - 1) == 0:
                break
        prompt = _next_prompt(prompt, completion, "\n\n".join(feedback), is_retry=tries < step.tries)
    return None


async def _first_prompt(job: Job, step: Writing) -> Prompt:
    facts = await job.crew.facts(step.agent)
    needed = [step.path] if step.path and step.path in step.shown else []
    size = max([step.max_tokens, *(estimate_tokens(step.shown[path]) * 3 // 2 for path in needed)])
    prompt = await job.prompt(
        step.agent,
        step.system,
        step.task,
        size,
        files=step.shown,
        needed=needed,
        checks=step.checks,
        has_tools=not step.path,
    )
    prompt.temperature = LIVELY if step.lively else 0
    if step.schema:
        prompt.json_schema = step.schema
    elif not step.path:
        prompt.tools = tools.specifications(tools.WRITERS_TOOLS)
    elif "thinking" not in facts.capabilities and step.agent not in job.starts_afresh:
        # No token goes to prose. The start ends where a token does: before a newline, or a word's space.
        start = f"{fence_for(step.path)}\n{step.stub.with_docstring if step.stub else step.opening}".rstrip()
        start += f"\n{step.stub.indent[:-1]}" if step.stub else ""
        prompt.turns.append(Turn(role="assistant", content=start))
        prompt.stop = [CLOSING_FENCE, *(_AFTERTHOUGHTS if step.stub else [])]
    elif job.work.is_function:
        prompt.stop = [CLOSING_FENCE]
        prompt.max_tokens += estimate_tokens(step.stub.with_docstring) if step.stub else 0
    return prompt


def _joined(job: Job, step: Writing, prompt: Prompt, completion: Completion) -> Completion:
    """The reply together with the start that it was given."""
    start, rest = prompt.turns[-1], completion.text
    if start.role != "assistant" or completion.tool_calls:
        return completion
    if not replies.continues(rest):
        if "```" in rest:
            job.starts_afresh.add(step.agent)
        return completion
    given = start.content.rstrip()
    rest = rest if rest.startswith("\n") else start.content[len(given) :] + rest
    text, body = given + rest, rest.partition("\n```")[0]
    if step.stub and not parse(step.stub.with_docstring + body) and parse(step.stub.header + body):
        # The body is indented otherwise than the docstring, and is the more valuable of the two.
        text = f"```python\n{step.stub.header}{rest}"
    return completion.model_copy(update={"text": text})


async def _apply(
    job: Job, step: Writing, draft: dict[str, str | bytes], written: dict[str, str]
) -> list[str]:
    """Put what is allowed into the draft, and say what is wrong. A stray file beside them is dropped."""
    test_file = step.path if step.vet_test else None
    refused = {path: refusal(job.work, draft, path, code, test_file) for path, code in written.items()}
    allowed = {path: with_imports(path, code, draft) for path, code in written.items() if not refused[path]}
    mattering = [step.path] if test_file else [*job.work.sources(draft), step.path]
    problems = [why for path, why in refused.items() if why and (not allowed or path in mattering)]
    if step.vet_test and allowed and (why := await step.vet_test({**draft, **allowed})):
        return [why]
    draft.update(allowed)
    return problems


def _why_nothing(step: Writing, completion: Completion) -> str:
    if completion.cut_off:
        return f"The reply was cut off. Write {step.path or 'one file'} again, whole and much shorter."
    return f"The reply held no file. Give {step.path or 'the file name and'} the whole code in a code block."


def _next_prompt(prompt: Prompt, completion: Completion, feedback: str, is_retry: bool) -> Prompt:
    start = prompt.turns[-1:] if prompt.turns[-1].role == "assistant" else []
    turns = prompt.turns[: len(prompt.turns) - len(start)]
    # A reply that ran to the limit is mostly repetition, which the model would take up again.
    said = "(cut off)" if completion.cut_off else completion.text
    said = said or "\n".join(call.model_dump_json() for call in completion.tool_calls) or "(nothing)"
    turns += [Turn(role="assistant", content=said), Turn(role="user", content=feedback)]
    # A start that the model went on from keeps it to the file that was asked for.
    start = start if start and completion.text.startswith(start[0].content) else []
    temperature = LIVELY if is_retry else prompt.temperature
    update = {"turns": turns + start, "stop": prompt.stop if start else [], "temperature": temperature}
    return prompt.model_copy(update=update)
