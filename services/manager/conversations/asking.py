"""A caller's message to one agent or to several, whichever door it came through."""

from services.manager.conversations.rounds import Round
from services.manager.conversations.streaming import Watcher
from services.manager.exchange import Answer
from services.manager.manager import Manager
from shared.messages import History, Message
from shared.notices import Refused


async def ask(
    manager: Manager,
    message: Message,
    *,
    posted_by: str,
    summarise: bool = False,
    watch: Watcher | None = None,
    shown: History | None = None,
) -> Answer:
    """With `shown` the agents see that in place of the thread."""
    if manager.team.is_group(message.recipient):
        everyone = Round(manager.team, manager.script, manager.switchboard, watch, shown)
        return await everyone.ask(message, summarise=summarise, posted_by=posted_by)
    exchange = await manager.switchboard.send(
        message, summarise=summarise, posted_by=posted_by, watch=watch, shown=shown
    )
    if exchange.refused:
        raise Refused(exchange.reply)
    return Answer.of(exchange)
