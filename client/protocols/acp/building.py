"""A build as the editor sees it: a plan, steps, questions, and at the end a diff to accept."""

import asyncio
from contextlib import ExitStack, suppress
from pathlib import Path

from client.api import Api
from client.following import started, step_of
from client.protocols.acp.changes import shown, text_content
from client.protocols.acp.markdown import checks_of, code, escaped, fenced, report_of
from client.protocols.acp.panel import Panel, Status
from shared.builds import NO, Build, Change, Note, Order, Question
from shared.errors import Conflict

CHECK, CHANGE, REVIEW, APPLY = STAGES = (
    "Run the checks",
    "Change the code",
    "Review and test it",
    "Apply it",
)
_REVIEWER = "agent-mistral"
_KINDS = {
    "search": "search",
    "list_files": "search",
    "read_file": "read",
    "run": "execute",
    "run_tests": "execute",
}


class Building:
    def __init__(self, api: Api, panel: Panel) -> None:
        self._api = api
        self._panel = panel
        self._stages = list(STAGES)
        self._stage = 0
        self._asking = ExitStack()

    async def run(self, order: Order) -> Build:
        panel = self._panel
        await panel.plan(self._stages, 0)
        with self._asking:
            build = await started(self._api, "/builds", order.model_dump(mode="json"), self._show)
        await panel.end_step("failed" if build.error else "completed")
        await panel.say(report_of(build))
        # A stage that could not change the result was not run, and is not shown as done.
        self._stages = self._stages[: self._stage + 1]
        if build.changed:
            await panel.plan([*self._stages, APPLY], len(self._stages))
            build = await self._offer(build)
        await panel.plan(self._stages + [APPLY] * build.applied, len(STAGES))
        return build

    async def _show(self, build_id: str, note: Note) -> None:
        panel = self._panel
        self._asking.close()  # Whatever comes next, a question is no longer open.
        if (
            note.agent
            and (stage := STAGES.index(REVIEW if note.agent == _REVIEWER else CHANGE)) > self._stage
        ):
            self._stage = stage
            await panel.plan(self._stages, stage)
        if note.question:
            self._asking.callback(asyncio.create_task(self._ask(build_id, note.question)).cancel)
        elif note.calls:
            for call in note.calls:
                title = code(f"{call.name} {call.argument}".strip())
                content = [text_content(fenced(call.result))] if call.result else None
                await panel.step(title, "completed", kind=_KINDS.get(call.name, "other"), content=content)
        elif note.round:
            status: Status = "completed" if all(check.ok for check in note.checks) else "failed"
            content = [text_content(checks_of(note.checks))]
            await panel.step(f"The checks of round {note.round}", status, kind="execute", content=content)
        else:
            await panel.step(escaped(step_of(self._api, note)), kind="think" if note.agent else "other")

    async def _ask(self, build_id: str, question: Question) -> None:
        content = [text_content(fenced(question.details))] if question.details else None
        call = await self._panel.step(escaped(question.text), "pending", kind="other", content=content)
        answer = await self._panel.choice(call, question.choices, NO) or question.default
        await self._panel.end_step("failed" if answer == NO else "completed")
        with suppress(Conflict):  # It was answered elsewhere.
            await self._api.post(f"/builds/{build_id}/answer", {"question": question.id, "answer": answer})

    async def _offer(self, build: Build) -> Build:
        panel, address = self._panel, f"/builds/{build.id}"
        changes = [Change.model_validate(one) for one in await self._api.get(f"{address}/diff")]
        content, locations = shown(Path(build.path), changes)
        title = f"Apply the {build.status} change to {', '.join(map(code, build.changed[:5]))}"
        title += f" and {len(build.changed) - 5} more" * (len(build.changed) > 5)
        call = await panel.step(title, "pending", kind="edit", content=content, locations=locations)
        if await panel.choice(call, ["apply", "reject"], "reject") != "apply":
            await panel.end_step("failed")
            await panel.say(
                f"Your files are as they were. To take it later: `homecrew builds apply {build.id[:8]}`"
            )
            return build
        build = Build.model_validate(await self._api.post(f"{address}/apply"))
        await panel.end_step()
        await panel.say("It is in your working tree. `/undo` takes it out again.")
        return build
