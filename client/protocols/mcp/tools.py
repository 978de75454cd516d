"""The tools. Their docstrings are what the calling model reads."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import Context
from pydantic import Field

from client.api import Api
from client.building import address_of, patch_of
from client.following import OnNote, followed, started, step_of
from client.protocols.mcp.work import Json, Progress, Work
from client.protocols.team import TeamOnDemand
from client.repository import target
from client.reviewing import reviewed
from shared.builds import Build, Order
from shared.datafiles import validated
from shared.errors import Failed, Forbidden, InvalidInput, TooLarge
from shared.messages import Wire
from shared.reviews import ReviewOrder

LONGEST_DIFF = 200_000
MOST_KEPT = 100
WAIT_SECONDS = 50
Repo = Annotated[str | None, Field(description="A git repository's full path. Default: the server's own.")]
Checks = Annotated[
    list[str] | None, Field(description="The commands that test it. Default: found by itself.")
]
Request = Annotated[str, Field(pattern=r"\S", description="The change, with examples of what it must do.")]
Tests = Annotated[dict[str, str] | None, Field(description="Tests to pass, as code by file name.")]
Revisions = Annotated[str, Field(description="Such as main..HEAD. HEAD is what is uncommitted.")]
Agent = Annotated[str, Field(description="A name such as CodeCrafter or Navigator, or team.")]
Thread = Annotated[str | None, Field(description="The threadId of an earlier answer, to go on.")]
Wait = Annotated[float, Field(ge=0, le=3600, description="Seconds until this call returns, finished or not.")]
Id = Annotated[str, Field(min_length=1, description="The id that fix, build or review gave.")]


class Tools:
    def __init__(self, only_repository: Path | None) -> None:
        self._only = only_repository
        self._team = TeamOnDemand()
        # What this server has started and may be asked about. A build that is over is in the record.
        self._works: list[Work] = []

    async def fix(
        self,
        context: Context,
        hint: str = "",
        repo: Repo = None,
        check: Checks = None,
        wait: Wait = WAIT_SECONDS,
    ) -> Json:
        """Make a repository's failing tests pass. It works on a copy: no file changes until `apply`."""
        return await self._build(context, {"request": hint, "fix": True, "check": check}, repo, wait)

    async def build(
        self,
        context: Context,
        request: Request,
        repo: Repo = None,
        check: Checks = None,
        tests: Tests = None,
        wait: Wait = WAIT_SECONDS,
    ) -> Json:
        """Change a repository as described, and test that. It works on a copy: no file changes until `apply`."""
        return await self._build(context, {"request": request, "check": check, "tests": tests}, repo, wait)

    async def review(
        self,
        context: Context,
        revisions: Revisions = "HEAD",
        repo: Repo = None,
        check: Checks = None,
        wait: Wait = WAIT_SECONDS,
    ) -> Json:
        """Test and read a change. Gives findings by file and line; a proved one has a failing test."""
        values = {"repo": self._repository(repo), "revisions": revisions, "check": check}
        order = validated(ReviewOrder, values, "Cannot review")

        async def run(work: Work) -> Json:
            async with self._team.api() as api:
                review = await reviewed(api, order, work.tell)
            return {"status": "incomplete" if review.incomplete else "reviewed"} | _briefly(review)

        return await self._start(run, context, wait)

    async def ask(
        self,
        context: Context,
        question: str,
        agent: Agent = "manager",
        thread: Thread = None,
    ) -> Json:
        """Ask an agent. It sees only the question and its thread, and no repository."""
        message = {
            "from": "user",
            "to": agent,
            "performative": "query",
            "content": question,
            "threadId": thread,
        }
        async with Progress().reported_to(context), self._team.api() as api:
            answer = await api.post("/message", message, summary=False)
        replies = answer.get("responses") or [answer["agentResponse"]]
        if all("notice" in reply["metadata"] for reply in replies):
            raise Failed(replies[0]["content"])
        said = [{"from": api.team.name_of(reply["from"]), "content": reply["content"]} for reply in replies]
        absent = {"errors": answer["errors"]} if "errors" in answer else {}
        return {"threadId": replies[0]["threadId"], "replies": said, **absent}

    async def result(self, context: Context, id: Id, wait: Wait = WAIT_SECONDS) -> Json:
        """Wait for a build or a review, and give its result. Only `verified` means that tests proved a change."""
        if own := self._find(id):
            return await own.result(context, wait)
        async with self._team.api() as api:
            build = await self._permitted(api, id)

            async def follow(work: Work) -> Json:
                await work.tell(build.id, build.status.capitalize())
                return _outcome(await followed(api, build.id, _telling(api, work)))

            if build.is_over:
                return _outcome(build)
            work = Work(follow)
            try:
                return await work.result(context, wait)
            finally:
                work.cancel()

    async def diff(self, id: Id) -> str:
        """A build's change, as a patch that `git apply` takes."""
        async with self._team.api() as api:
            patch = await patch_of(api, f"/builds/{(await self._permitted(api, id)).id}")
        if len(patch) > LONGEST_DIFF:
            raise TooLarge(
                f"The patch has {len(patch):,} bytes. Read it with `homecrew builds diff`, or on its branch."
            )
        return patch.decode(errors="replace")

    async def apply(self, id: Id) -> Json:
        """Bring a build's change into the working tree, beside the user's edits. A conflict changes nothing."""
        return await self._act(id, "apply")

    async def cancel(self, context: Context, id: Id) -> Json:
        """Stop a build or a review. A build keeps its best version so far."""
        if own := self._find(id):
            await own.stop()
            return await self.result(context, id, 0)
        return await self._act(id, "cancel")

    async def aclose(self) -> None:
        await asyncio.gather(*(work.stop() for work in self._works))
        await self._team.aclose()

    async def _build(self, context: Context, values: Json, repo: str | None, wait: float) -> Json:
        order = validated(Order, values | {"repo": self._repository(repo)}, "Cannot build").model_dump(
            mode="json"
        )

        async def run(work: Work) -> Json:
            try:
                async with self._team.api() as api:
                    return _outcome(await started(api, "/builds", order, _telling(api, work)))
            finally:
                self._works.remove(work)

        return await self._start(run, context, wait)

    async def _start(self, run: Callable[[Work], Awaitable[Json]], context: Context, wait: float) -> Json:
        """A caller who cancels this call has no id by which to stop the work."""
        for old in [work for work in self._works if work.task.done()][:-MOST_KEPT]:
            self._works.remove(old)
        self._works.append(work := Work(run))
        try:
            return await work.result(context, wait)
        except asyncio.CancelledError:
            work.cancel()
            raise

    async def _act(self, build_id: str, action: str) -> Json:
        async with self._team.api() as api:
            build = await self._permitted(api, build_id)
            return _outcome(Build.model_validate(await api.post(f"/builds/{build.id}/{action}")))

    def _find(self, work_id: str) -> Work | None:
        return next((work for work in self._works if work.id.done() and work.id.result() == work_id), None)

    def _repository(self, given: str | None) -> str:
        if not (path := target(None, Path(given) if given else self._only).get("repo")):
            raise InvalidInput("This server was started in no git repository. Give `repo`.")
        self._require_allowed(path)
        return str(self._only or path)

    async def _permitted(self, api: Api, build_id: str) -> Build:
        build = Build.model_validate(await api.get(await address_of(api, build_id)))
        self._require_allowed(build.path)
        return build

    def _require_allowed(self, path: str) -> None:
        if self._only and not Path(path).resolve().is_relative_to(self._only):
            raise Forbidden(f"This server was started for {self._only} alone.")


def _telling(api: Api, work: Work) -> OnNote:
    return lambda build_id, note: work.tell(build_id, step_of(api, note))


def _briefly(result: Wire) -> Json:
    """Without the name of every test, which would fill the caller's context."""
    return result.model_dump(
        mode="json", exclude_none=True, exclude={"checks": {"__all__": {"cases"}}, "models": True}
    )


def _outcome(build: Build) -> Json:
    told = _briefly(build)
    if build.changed and not build.applied:
        files = "The files hold an earlier version" if build.earlier_applied else "No file has changed yet"
        told["next"] = f"{files}. `diff` shows the change, and `apply` makes it."
    return told
