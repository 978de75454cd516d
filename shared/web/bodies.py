"""Reading a request's body before an app does, and handing it on."""

from starlette.types import Message, Receive


async def gathered(receive: Receive, limit: int) -> Message:
    """The last message read, with the whole body or just enough of it to see that it is over `limit`."""
    body = bytearray()
    while True:
        last = await receive()
        body += last.get("body", b"")
        if len(body) > limit or not last.get("more_body"):
            return {**last, "body": bytes(body)}


def starting_with(first: Message, receive: Receive) -> Receive:
    unread = [first]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
