"""One request's way from the caller's chat, through the switchboard, to its answer."""

from services.manager.conversations.asking import ask
from services.manager.conversations.streaming import Watcher
from services.manager.doors.chat.history import Chat
from services.manager.doors.chat.live import LiveText
from services.manager.doors.chat.prompt import prompt_for
from services.manager.doors.chat.request import ChatRequest
from services.manager.doors.chat.response import ChatCompletion, Layout
from services.manager.doors.chat.tools import Offer
from services.manager.doors.wording import recipient_of, text_of
from services.manager.exchange import Answer
from services.manager.manager import Manager
from shared.messages import History, Message
from shared.models.chat import Turn
from shared.notices import Refused
from shared.web.guard import OPERATOR


class Answering:
    def __init__(self, manager: Manager, body: ChatRequest) -> None:
        """Refuses what cannot be given, before anything is stored."""
        self._manager = manager
        self._recipient = recipient_of(manager.team, body.model)
        self._speakers = manager.team.addressees(body.model)
        self._is_group = manager.team.is_group(self._recipient)
        self._offer = body.offer(is_group=self._is_group)
        self._chat = Chat(manager, body.turns(self._offer), body.user)
        self._sampling = body.sampling(len(self._speakers))
        with_usage = bool(body.stream_options and body.stream_options.include_usage)
        self.layout = Layout(body.model, with_usage)

    async def work(self, send: Watcher | None) -> ChatCompletion:
        manager, offer, live = self._manager, self._offer, None
        with manager.scheduler.queue_of(self._speakers[0].id).place():  # New history costs the judge's time.
            message, shown = await self._chat.open(self._recipient, self._sampling)
        if send:
            live = LiveText(
                manager, lambda text: send("text", {"text": text}), named=self._is_group, may_call=bool(offer)
            )
        try:
            said, answer = await (
                self._with_tools(message, offer, live) if offer else self._in_words(message, shown, live)
            )
        finally:
            if live:
                live.stop()
        if live:
            live.finish(answer)
            said.content = live.text.strip()
        await self._chat.close(said, answer)
        return self.layout.completion(said, answer)

    async def _in_words(self, message: Message, shown: History, live: LiveText | None) -> tuple[Turn, Answer]:
        watch = live.watch if live else None
        answer = await ask(self._manager, message, posted_by=OPERATOR, shown=shown, watch=watch)
        return Turn(role="assistant", content=text_of(self._manager.team, answer).strip()), answer

    async def _with_tools(self, message: Message, offer: Offer, live: LiveText | None) -> tuple[Turn, Answer]:
        exchange = await self._manager.switchboard.send(
            message,
            prompt=await prompt_for(self._manager, message, self._chat.turns, offer),
            shown=History(),  # A turn that is sent again is answered afresh.
            posted_by=OPERATOR,
            watch=live.watch if live else None,
        )
        if exchange.refused:
            raise Refused(exchange.reply)
        text, calls = offer.read(exchange.completion) if exchange.completion else (exchange.reply.content, [])
        if live and text:
            live.show(message.recipient, text)
        return Turn(role="assistant", content=text, tool_calls=calls), Answer.of(exchange)
