"""A2A's operations. A question gets a message, and a build gets a task."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager
from typing import NoReturn

from a2a import types
from a2a.server.context import ServerCallContext
from a2a.server.events import Event
from a2a.server.request_handlers.request_handler import RequestHandler
from a2a.utils import errors
from a2a.utils.proto_utils import validate_proto_required_fields

from services.manager.conversations.asking import ask
from services.manager.doors.a2a.tasks import Tasks, Update, is_over
from services.manager.doors.a2a.wishes import wish_of
from services.manager.doors.wording import text_of
from services.manager.manager import Manager
from shared.builds import Order
from shared.errors import Busy, HomecrewError
from shared.messages import Message
from shared.notices import Refused
from shared.web.guard import OPERATOR

_NO_PUSH = "Homecrew calls nobody back. Use SubscribeToTask, or poll GetTask."


class Handler(RequestHandler):
    def __init__(self, manager: Manager, tasks: Tasks) -> None:
        self._manager = manager
        self._tasks = tasks

    async def on_message_send(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> types.Task | types.Message:
        with _translated():
            wish = await self._wish(params)
            if isinstance(wish, Message):
                return await self._answer(wish)
            task_id = await self._tasks.start(wish, params.message)
            if not params.configuration.return_immediately:
                async for _ in self._follow(task_id, context):
                    pass
            return await self._tasks.get(task_id, _site(context))

    async def on_message_send_stream(
        self, params: types.SendMessageRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with _translated():
            wish = await self._wish(params)
            if isinstance(wish, Message):
                yield await self._answer(wish)
            else:
                async for update in self._follow(await self._tasks.start(wish, params.message), context):
                    yield update

    async def on_subscribe_to_task(
        self, params: types.SubscribeToTaskRequest, context: ServerCallContext
    ) -> AsyncGenerator[Event]:
        with _translated():
            if is_over(await self._tasks.get(params.id)):
                raise errors.UnsupportedOperationError("That build is over. GetTask has its result.")
            async for update in self._follow(params.id, context):
                yield update

    async def on_get_task(self, params: types.GetTaskRequest, context: ServerCallContext) -> types.Task:
        with _translated():
            return await self._tasks.get(params.id, _site(context))

    async def on_list_tasks(
        self, params: types.ListTasksRequest, context: ServerCallContext
    ) -> types.ListTasksResponse:
        with _translated():
            return await self._tasks.page(params, _site(context))

    async def on_cancel_task(self, params: types.CancelTaskRequest, context: ServerCallContext) -> types.Task:
        with _translated():
            return await self._tasks.cancel(params.id, _site(context))

    async def on_get_extended_agent_card(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError("There is one card only, at /.well-known/agent-card.json.")

    async def _refuse_push(self, params: object, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError(_NO_PUSH)

    on_create_task_push_notification_config = on_get_task_push_notification_config = _refuse_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _refuse_push

    async def _wish(self, params: types.SendMessageRequest) -> Message | Order:
        validate_proto_required_fields(params)
        if params.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError(_NO_PUSH)
        if params.message.task_id:
            await self._tasks.get(params.message.task_id)
            raise errors.UnsupportedOperationError(
                "A build takes no further messages. Leave taskId out; to change its project, build it again."
            )
        return wish_of(params, self._manager.team)

    async def _answer(self, message: Message) -> types.Message:
        answer = await ask(self._manager, message, posted_by=OPERATOR)
        reply = answer.agent_response
        facts = answer.model_dump(include={"flagged", "reason", "shut_down", "errors"}, exclude_none=True)
        return types.Message(
            message_id=reply.id,
            context_id=reply.thread_id,
            role=types.Role.ROLE_AGENT,
            parts=[types.Part(text=text_of(self._manager.team, answer))],
            metadata={"agent": message.recipient, **facts},
        )

    def _follow(self, task_id: str, context: ServerCallContext) -> AsyncIterator[Update]:
        requests = context.state["request"].app.state.requests
        return self._tasks.follow(task_id, _site(context), requests.until_stopped)


def _site(context: ServerCallContext) -> str:
    return str(context.state["request"].base_url)


@contextmanager
def _translated() -> Iterator[None]:
    """JSON-RPC has few codes, so the status that the HTTP API would give goes with the error."""
    try:
        yield
    except HomecrewError as error:
        is_callers = error.status < 500 and not isinstance(error, Busy)
        data = {"status": str(error.status)} | ({"flagged": "true"} if isinstance(error, Refused) else {})
        raise (errors.InvalidParamsError if is_callers else errors.InternalError)(str(error), data) from error
