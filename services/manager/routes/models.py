"""The members' models."""

from fastapi import APIRouter, Depends, Response

from services.manager.builds.routes import Local
from services.manager.manager import Manager
from shared.model_changes import ModelChoice, Models
from shared.web.app import operator_only


def router(manager: Manager) -> APIRouter:
    routes = APIRouter(prefix="/models", tags=["team"], dependencies=[Depends(operator_only)])

    @routes.get("", response_model_exclude_none=True)
    async def models() -> Models:
        """What each member could run on, and how far a download is."""
        return await manager.picker.models()

    @routes.put("", response_model_exclude_none=True, responses={202: {"model": Models}})
    async def pick(choice: ModelChoice, is_local: Local, response: Response) -> Models:
        """Give members a model. With 202 it is being downloaded, and is theirs once it is there."""
        is_given = await manager.picker.pick(choice, is_local=is_local)
        response.status_code = 200 if is_given else 202
        return await models()

    @routes.delete("/download", status_code=204)
    async def cancel() -> None:
        """Stop a download, or forget one that failed."""
        await manager.picker.cancel()

    return routes
