"""Asking an agent for code in a place that is already chosen, and making versions of its replies."""

from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from typing import Any

from services.manager.builds import edits
from services.manager.builds.assignment import Stub
from services.manager.builds.crew import SAMPLING_TEMPERATURE
from services.manager.builds.edits.lines import indent
from services.manager.builds.edits.replies import continues
from services.manager.builds.job import Job
from services.manager.builds.repository.imports import with_imports
from services.manager.builds.repository.outline import fence_tag, python_module
from services.manager.builds.repository.tree import Tree
from services.manager.builds.tools.calls import calls_in
from services.manager.builds.tools.toolbox import EDITING_TOOLS, WRITERS_TOOLS, Toolbox
from shared.errors import ContextOverflow
from shared.models.chat import Completion, Prompt, Turn

CLOSING_FENCE = "\n```\n"
_HOLD_FENCES = (".md", ".markdown")
# After a function that was asked for, these begin a demonstration that was not.
_AFTERTHOUGHTS = ["\nprint(", "\nif __name__", "\nassert ", "\n# Test", "\n# Example"]


@dataclass
class Writing:
    agent: str
    system: str
    # What follows the request and the files in the prompt. The last is the task.
    parts: Sequence[str]
    # The message's text. It is judged once for each wording, so it says little.
    message: str
    path: str
    shown: Mapping[str, str] = field(default_factory=dict)
    # The lines of the file that are asked for, where that is not all of it.
    lines: tuple[int, int] | None = None
    is_sampled: bool = False
    is_brief: bool = False
    tries: int = 2
    max_tokens: int | None = None
    stub: Stub | None = None
    # The first lines of the code, which the model is given to go on from.
    opening: str = ""
    # Makes this the writing of a test file, and says why the one that was written is no use.
    vet: Callable[[Tree], Awaitable[str | None]] | None = None
    # Asks for JSON in place of a file, which `tidy` then makes into one.
    schema: dict[str, Any] | None = None
    tidy: Callable[[Completion], Completion] | None = None


async def write(job: Job, step: Writing, tree: Tree) -> Tree | None:
    """The version with what the agent wrote, or None if that came to nothing."""
    async with aclosing(candidates(job, step, tree, 1)) as batches:
        return next(iter(await anext(batches, [])), None)


async def candidates(job: Job, step: Writing, tree: Tree, wanted: int) -> AsyncGenerator[list[Tree]]:
    """Up to `wanted` versions, as many at a time as the server writes from one reading of the prompt.

    A caller that has what it needs stops, and the rest are never asked for.
    """
    at_once, tries, call = (await job.crew.facts(step.agent)).samples, step.tries, 0
    prompt = await _prompt(job, step)
    while wanted > 0 and tries > 0:
        # All the samples of a call have one temperature, and the likeliest answer is the best first try.
        prompt.samples = min(wanted, at_once) if step.is_sampled or call else 1
        prompt.temperature = SAMPLING_TEMPERATURE if step.is_sampled or call else 0
        try:
            first = await job.crew.ask(step.agent, job.key(f"{step.path}/{call}", tree), step.message, prompt)
        except ContextOverflow:
            if not call:
                raise
            return
        call += 1
        replies = [_joined(step, prompt, one) for one in (first, *first.others)]
        # A model need not close a fence that it did not open.
        is_closed = bool(prompt.stop) or prompt.turns[-1].role == "assistant"
        results = [await _version(job, step, tree, reply, is_closed) for reply in replies]
        versions = [result for result in results if isinstance(result, Tree)]
        if prompt.turns[-1].role == "assistant" and step.agent not in job.continues:
            if continues(first.text):
                job.continues[step.agent] = True
            elif "```" in first.text:
                job.continues[step.agent], prompt = False, _without_start(prompt)
        if versions:
            wanted -= len(replies)
            yield versions
            continue
        if step.agent in job.unanswered:
            return
        await job.journal.once(f"Not written: {str(results[0]).splitlines()[0]}", str(results[0]))
        tries -= 1
        prompt = _corrected(prompt, replies[0], str(results[0]))


async def _prompt(job: Job, step: Writing) -> Prompt:
    prompt = await job.prompt(
        step.agent,
        step.system,
        *step.parts,
        files=step.shown,
        max_tokens=step.max_tokens,
        is_brief=step.is_brief,
    )
    facts = await job.crew.facts(step.agent)
    if step.schema:
        prompt.json_schema = step.schema
    elif (
        ("thinking" not in facts.capabilities or facts.continues)
        and job.continues.get(step.agent, True)
        and not step.path.endswith(_HOLD_FENCES)
    ):
        # No token goes to prose. The start ends where a token does: before a newline, or a word's space.
        start = f"```{fence_tag(step.path)}\n{step.stub.start if step.stub else step.opening}".rstrip()
        start += f"\n{step.stub.indent[:-1]}" if step.stub else ""
        prompt.turns.append(Turn(role="assistant", content=start))
        # A reply that begins afresh may have a bare fence at its start, or several files.
        if step.stub or facts.continues or job.continues.get(step.agent):
            prompt.stop = [CLOSING_FENCE, *(_AFTERTHOUGHTS if step.stub else [])]
        if (
            prompt.stop
            and step.lines
            and not step.opening.startswith("<")
            and (header := step.opening.partition("\n")[0])
        ):
            # It has ended the function, and begins it again or remarks on it.
            prompt.stop += [f"\n{header}\n", f"\n\n{indent(header)}#"]
    elif step.stub:
        prompt.stop = [CLOSING_FENCE]
    return prompt


def _joined(step: Writing, prompt: Prompt, completion: Completion) -> Completion:
    """The reply together with the start that it was given."""
    start, rest = prompt.turns[-1], completion.text
    if start.role != "assistant" or completion.tool_calls:
        return completion
    if not continues(rest):
        return completion
    given = start.content.rstrip()
    rest = rest if rest.startswith("\n") else start.content[len(given) :] + rest
    given = given.replace(step.stub.start, step.stub.with_docstring) if step.stub else given
    text, body = given + rest, rest.partition("\n```")[0]
    if (
        step.stub
        and not python_module(step.stub.with_docstring + body)
        and python_module(step.stub.header + body)
    ):
        # The body is indented otherwise than the docstring, and is the more valuable of the two.
        text = f"{given.partition('\n')[0]}\n{step.stub.header}{rest}"
    return completion.model_copy(update={"text": text})


async def _version(job: Job, step: Writing, tree: Tree, reply: Completion, is_closed: bool) -> Tree | str:
    """Or else why the reply is no use, for the model to read."""
    work, reply = job.work, step.tidy(reply) if step.tidy else reply
    calls = calls_in(reply, WRITERS_TOOLS)
    try:
        if edit_calls := [call for call in calls if call.name in EDITING_TOOLS]:
            toolbox = Toolbox(job, tree, EDITING_TOOLS)
            await job.tell_calls(step.agent, edit_calls, results := await toolbox.use(edit_calls))
            if (draft := toolbox.tree) is tree:
                return "\n".join(results)
        else:
            draft = edits.apply(
                tree,
                reply,
                expected=step.path,
                lines=step.lines,
                removable=work.removable(tree),
                closed=is_closed,
            )
        if draft is tree:
            if (
                any(call.name in WRITERS_TOOLS for call in calls)
                and not step.vet
                and job.steers.setdefault(step.agent, True)
            ):
                job.unanswered[step.agent] = reply
            return (
                f"The reply was cut off. Write {step.path} again, much shorter."
                if reply.cut_off
                else f"The reply held no code. Give it for {step.path} in a code block."
            )
        if step.vet:
            draft = tree.with_files({step.path: draft.read(step.path)})
        draft = with_missing_imports(tree, work.check_edits(tree, draft))
    except edits.Refused as refused:
        return str(refused)
    return (await step.vet(draft) if step.vet else None) or draft


def with_missing_imports(before: Tree, after: Tree) -> Tree:
    """A model that goes on from a given start, or rewrites one function, cannot go back to the top."""
    texts = {path: after.text(path) for path in after.changes if after.read(path) != before.read(path)}
    added = {
        path: with_imports(path, text, after.names, before.text(path) or "")
        for path, text in texts.items()
        if text
    }
    return after.with_texts({path: text for path, text in added.items() if text != texts[path]})


def _without_start(prompt: Prompt) -> Prompt:
    return prompt.model_copy(update={"turns": prompt.turns[:-1], "stop": []})


def _corrected(prompt: Prompt, reply: Completion, problem: str) -> Prompt:
    start = prompt.turns[-1:] if prompt.turns[-1].role == "assistant" else []
    turns = prompt.turns[: len(prompt.turns) - len(start)]
    # A reply that ran to the limit is mostly repetition, which the model would take up again.
    said = "(cut off)" if reply.cut_off else reply.text or "(nothing)"
    turns += [Turn(role="assistant", content=said), Turn(role="user", content=problem)]
    # A start that the model went on from keeps it to the file that was asked for.
    start = start if start and reply.text.startswith(start[0].content) else []
    return prompt.model_copy(update={"turns": turns + start, "stop": prompt.stop if start else []})
