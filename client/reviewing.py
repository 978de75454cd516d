"""Ordering a review, following it live, and showing its findings."""

from collections.abc import Awaitable, Callable
from contextlib import aclosing

from rich.console import Console
from rich.text import Text

from client.api import Api
from shared.errors import Unavailable, error_for
from shared.reviews import Review, ReviewOrder
from shared.text import one_line, quoted


async def reviewed(api: Api, order: ReviewOrder, on_step: Callable[[str, str], Awaitable[object]]) -> Review:
    """`on_step` hears the review's id with each step. Cancelling this stops the review."""
    async with aclosing(api.events("/reviews", order.model_dump(mode="json"), stream=True)) as events:
        async for event in events:
            if event["event"] == "error":
                raise error_for(event["status"], event["error"])
            if event["event"] == "done":
                return Review.model_validate(event)
            await on_step(event["id"], event["text"])
    raise Unavailable("The manager broke off the review. See `homecrew status`.")


def show_review(review: Review, console: Console) -> None:
    """Each finding starts as a compiler's error does, which editors and CI make a link of."""
    for finding in review.findings:
        label = Text("proved", "bold red") if finding.proved else Text("unproved", "yellow")
        place = Text(one_line(f"{finding.path}:{finding.line}:"), "bold")
        console.print(Text.assemble(place, " ", label, ": ", one_line(finding.problem)))
        if finding.proof:
            console.print(Text(quoted(str(finding.proof)), "dim"))
    for check in review.checks:
        console.print(one_line(check.summary))
    if review.changed:
        console.print(f"Changed files: {len(review.changed)}. Read by the reviewer: {len(review.read)}.")
    console.print(Text(one_line(review.summary), "bold"))
