"""Ordering builds, and looking after them."""

import asyncio
import re
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from fastapi.responses import PlainTextResponse

from services.manager.builds import runlog
from services.manager.builds.masks import without_secrets
from services.manager.builds.service import Builds
from services.manager.builds.tryout import routes as tryout
from shared.addresses import is_loopback
from shared.builds import (
    PROJECT_NAME,
    Answer,
    Build,
    BuildTest,
    Change,
    Defaults,
    File,
    Impact,
    Order,
    Preview,
    ReadyRequest,
    Remark,
    Resumption,
    Retest,
    Setup,
    ready_requests,
)
from shared.messages import Message
from shared.web.app import operator_only, while_connected

ProjectName = Annotated[str, Path(pattern=PROJECT_NAME)]
Round = Annotated[int | None, Query(description="One round, counted from 1, in place of the whole build.")]
# Whatever a model wrote, a browser saves it and runs none of it.
_INERT = {"X-Content-Type-Options": "nosniff", "Content-Security-Policy": "sandbox; default-src 'none'"}


def _is_local(request: Request) -> bool:
    """A proxy on this machine says that it calls for someone else."""
    is_passed_on = any(name in request.headers for name in ("forwarded", "x-forwarded-for"))
    return bool(request.client and is_loopback(request.client.host)) and not is_passed_on


Local = Annotated[bool, Depends(_is_local)]


class Download(Response):
    media_type = "application/octet-stream"


class Zip(Response):
    media_type = "application/zip"


def router(builds: Builds) -> APIRouter:
    routes = APIRouter(tags=["builds"])
    for part in (_orders, _results, _projects):
        routes.include_router(part(builds), dependencies=[Depends(operator_only)])
    routes.include_router(tryout.router(builds))
    return routes


def _orders(builds: Builds) -> APIRouter:
    routes = APIRouter(prefix="/builds")

    @routes.post("", status_code=202, response_model_exclude_none=True)
    async def start(
        order: Order, is_local: Local, idempotency_key: Annotated[str | None, Header(max_length=200)] = None
    ) -> Build:
        """Build or change a project or a repository. Its progress comes as `build` events in the thread with its id."""
        return await builds.start(order, is_local=is_local, key=idempotency_key)

    @routes.get("", response_model_exclude_none=True)
    async def latest(project: str | None = None) -> list[Build]:
        """The latest hundred builds, newest first. `project` may also be a repository's path."""
        return await builds.latest(project)

    @routes.post("/preview", response_model_exclude_none=True)
    async def preview(order: Order, request: Request, is_local: Local) -> Preview:
        """The first prompt that this order would send. Nothing is sent."""
        return await while_connected(request, builds.preview(order, is_local=is_local))

    @routes.post("/defaults")
    async def defaults(order: Order, is_local: Local) -> Defaults:
        """The prompts and agents that this order gets where it gives none."""
        return await builds.defaults(order, is_local=is_local)

    @routes.post("/impact")
    async def impact(order: Order, is_local: Local) -> Impact:
        """Which of the project's files this order would replace, or could change. Nothing is changed."""
        return await builds.impact(order, is_local=is_local)

    @routes.get("/{build_id}", response_model_exclude_none=True)
    async def get(build_id: str) -> Build:
        return await builds.get(build_id)

    @routes.post("/{build_id}/cancel", response_model_exclude_none=True)
    async def cancel(build_id: str) -> Build:
        """Stop the build, and keep its best version so far."""
        return await builds.cancel(build_id)

    @routes.post("/{build_id}/resume", status_code=202, response_model_exclude_none=True)
    async def resume(build_id: str, is_local: Local, how: Resumption | None = None) -> Build:
        """Go on from where the build stopped. No finished step is asked for again."""
        return await builds.resume(build_id, is_local=is_local, interactive=bool(how and how.interactive))

    @routes.post("/{build_id}/tests", status_code=202, response_model_exclude_none=True)
    async def retest(build_id: str, retest: Retest, is_local: Local) -> Build:
        """Add, correct or remove tests. The build's work is judged again, and mended where it then fails."""
        return await builds.retest(build_id, retest, is_local=is_local)

    @routes.post("/{build_id}/apply", response_model_exclude_none=True)
    async def apply(build_id: str, is_local: Local) -> Build:
        """Bring the change into the working tree, beside the owner's edits. A conflict changes nothing."""
        return await builds.apply(build_id, is_local=is_local)

    @routes.post("/{build_id}/undo", response_model_exclude_none=True)
    async def undo(build_id: str, is_local: Local) -> Build:
        """Take an applied change out again, by the same rule."""
        return await builds.apply(build_id, is_local=is_local, undo=True)

    @routes.post("/{build_id}/answer", response_model_exclude_none=True)
    async def answer(build_id: str, answer: Answer, is_local: Local) -> Build:
        """Answer the build's `question`. Only an order that is `interactive` waits for that."""
        return await builds.answer(build_id, answer, is_local=is_local)

    @routes.post("/{build_id}/remarks", response_model_exclude_none=True)
    async def remark(build_id: str, remark: Remark) -> Message:
        """Say something to the team. It is stored once the present step ends, and is in every later prompt."""
        return await builds.remark(build_id, remark.content)

    return routes


def _results(builds: Builds) -> APIRouter:
    async def may_read(build_id: str, is_local: Local) -> None:
        builds.check_listed((await builds.store.get(build_id)).build.repo, is_local)

    routes = APIRouter(prefix="/builds/{build_id}", dependencies=[Depends(may_read)])

    @routes.get("/setup", response_model_exclude_none=True)
    async def setup(build_id: str) -> Setup:
        """The order and the system prompts, with secrets masked, for running a build again or comparing it."""
        state = await builds.store.get(build_id)
        return Setup(order=without_secrets(state.order), prompts=state.prompts)

    @routes.get("/tests")
    async def tests(build_id: str) -> list[BuildTest]:
        return await builds.tests(build_id)

    @routes.get("/files", response_model_exclude_none=True)
    async def files(build_id: str, round: Round = None) -> list[File]:
        """The project's files as this build left them."""
        return (await builds.files(build_id, round)).listing()

    @routes.get("/files/{path:path}", response_class=Download)
    async def file(build_id: str, path: str, round: Round = None) -> Response:
        return Download(await (await builds.files(build_id, round)).read(path), headers=_INERT)

    @routes.get("/diff", response_model_exclude_none=True)
    async def diff(build_id: str, round: Round = None) -> list[Change]:
        return await (await builds.files(build_id, round)).changes()

    @routes.get("/patch", response_class=Download)
    async def patch(build_id: str) -> Response:
        """The whole change, for `git apply`."""
        return Download(await builds.patch(build_id), headers=_INERT)

    @routes.get("/zip", response_class=Zip)
    async def download(build_id: str) -> Response:
        revision = await builds.files(build_id)
        name = f'attachment; filename="{quote(revision.name)}.zip"'
        return Zip(await revision.zipped(), headers={"Content-Disposition": name})

    return routes


def _projects(builds: Builds) -> APIRouter:
    routes = APIRouter()

    @routes.get("/ready-requests")
    async def ready() -> dict[str, ReadyRequest]:
        return ready_requests()

    @routes.get("/repositories")
    async def repositories(is_local: Local) -> list[str]:
        """Those that were worked on lately, and those in HOMECREW_REPOSITORIES."""
        return await builds.repositories(is_local=is_local)

    @routes.get("/projects")
    async def projects() -> list[str]:
        """The folders under `workspace/`, whoever made them."""
        folders = (path for path in builds.root.glob("*") if path.is_dir() and not path.is_symlink())
        return sorted(path.name for path in folders if re.fullmatch(PROJECT_NAME, path.name))

    @routes.get("/projects/{project}/defaults")
    async def project_defaults(project: ProjectName, is_local: Local) -> Defaults:
        """The project need not exist yet."""
        return await builds.defaults(Order(project=project, fix=True), is_local=is_local)

    @routes.get("/projects/{project}/log", response_class=PlainTextResponse)
    async def log(project: ProjectName) -> Response:
        """The last megabyte of the project's run.log, which covers its earlier builds too."""
        return PlainTextResponse(
            await asyncio.to_thread(runlog.latest, builds.root / project), headers=_INERT
        )

    return routes
