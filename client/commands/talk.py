"""Talking with the team: `ask` and `chat`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

import typer
from rich.text import Text

from client.terminal import JsonOption, YesOption, as_invoked, err, out, print_json, text_argument
from shared.errors import HomecrewError, InvalidInput
from shared.text import one_line, printable

if TYPE_CHECKING:
    from client.api import Api

_WHOM = "An id or a name such as CodeCrafter, several with commas between them, or `team`."
_VOTES = {"accept": "for", "reject": "against", "unclear": "unclear"}
ThreadOption = Annotated[str | None, typer.Option(help="Continue this thread.")]


def ask(
    agent: Annotated[str, typer.Argument(help=_WHOM)],
    text: Annotated[list[str], typer.Argument(help="The message, or - to read it from standard input.")],
    performative: Annotated[str, typer.Option("--performative", "-p", help="The kind of message.")] = "query",
    thread: ThreadOption = None,
    summary: Annotated[bool, typer.Option(help="Have the Overseer sum the exchange up.")] = False,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Send one message and show the reply. Piped, one agent's reply is printed alone."""
    from client.team import connected, run

    _check_names(agent)
    message = {
        "from": "user",
        "to": agent,
        "performative": performative,
        "content": text_argument(text),
        "threadId": thread,
    }

    async def exchange() -> dict[str, Any]:
        async with connected(assume_yes=yes) as api:
            return await _say(api, "/message", message, summary=summary, quiet=as_json)

    _end(run(exchange()), as_json)


def retry(
    thread: Annotated[str, typer.Argument(metavar="ID", help="From `homecrew threads list`.")],
    text: Annotated[
        list[str] | None, typer.Argument(help="Your last message in other words.", show_default=False)
    ] = None,
    message: Annotated[str | None, typer.Option(help="A message's id, in place of the last.")] = None,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Regenerate a thread's last reply, or deliver a message that failed. With a text, edit your last message."""
    from client.team import connected, run

    content = text_argument(text) if text else None

    async def exchange() -> dict[str, Any]:
        async with connected(assume_yes=yes) as api:
            return await _again(api, thread, content, message, quiet=as_json)

    _end(run(exchange()), as_json)


def chat(
    agent: Annotated[str, typer.Argument(help=_WHOM)] = "team",
    thread: ThreadOption = None,
    yes: YesOption = False,
) -> None:
    """Talk with an agent or the team. `@name` changes who listens, `/retry [TEXT]` asks again, Ctrl-D ends."""
    from client.keyboard import typed_lines
    from client.team import connected, run
    from shared.messages import new_id

    _check_names(agent)
    thread_id = thread or new_id()

    async def converse() -> None:
        listener = agent
        async with connected(assume_yes=yes) as api:
            err.print(
                Text(
                    f"Thread {thread_id}. Start a line with @name or @team to turn to another. /retry asks again.",
                    "dim",
                )
            )
            _prompt(listener)
            async for line in typed_lines():
                try:
                    if line.startswith("@"):
                        name, _, line = line[1:].partition(" ")
                        api.team.addressees(name)
                        listener = name
                    command, _, rest = line.partition(" ")
                    if command == "/retry":
                        await _again(api, thread_id, rest.strip() or None)
                    elif line.strip():
                        kind = "query" if line.endswith("?") else "request"
                        said = {"from": "user", "to": listener, "performative": kind, "content": line}
                        await _say(api, "/message", said | {"threadId": thread_id})
                except HomecrewError as error:
                    err.print(Text(as_invoked(one_line(str(error))), "red"))
                _prompt(listener)

    run(converse())


def _end(answer: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(answer)
    elif out.is_terminal:
        err.print(Text(f"Continue with --thread {answer['originalMessage']['threadId']}", "dim"))
    raise typer.Exit(1 if any(map(answer.get, ("flagged", "shutDown", "errors"))) else 0)


def _check_names(recipient: str) -> None:
    """Before a team is started for nothing."""
    from shared.personas import load_team
    from shared.settings import load_settings

    load_team(load_settings()).addressees(recipient)


def _prompt(listener: str) -> None:
    if sys.stdin.isatty():
        err.print(Text(f"to {one_line(listener)}> ", "bold"), end="")


async def _again(
    api: Api, thread_id: str, content: str | None, message_id: str | None = None, *, quiet: bool = False
) -> dict[str, Any]:
    said = (await api.get(f"/threads/{quote(thread_id, safe='')}"))["messages"]
    said = [
        one
        for one in said
        if not (one["metadata"].get("replaced") or (content and api.team.find(one["from"])))
    ]
    if not (message_id or said):
        raise InvalidInput("That thread has no message of yours.")
    path = f"/messages/{quote(message_id or said[-1]['id'], safe='')}/{'edit' if content else 'retry'}"
    return await _say(api, path, {"content": content}, quiet=quiet)


async def _say(
    api: Api, path: str, body: dict[str, Any], *, summary: bool = False, quiet: bool = False
) -> dict[str, Any]:
    from client.display import show_message
    from client.live import follow
    from shared.personas import TEAM

    def show(reply: dict[str, Any]) -> None:
        if quiet:
            return
        if out.is_terminal or api.team.is_group(body.get("to", TEAM)):
            show_message(api.team, reply)
        else:
            print(printable(reply["content"]), flush=True)

    answer = await follow(api, path, body, show, live=not quiet, summary=summary)
    if not quiet:
        if votes := answer.get("votes"):
            tally = ", ".join(f"{len(voters)} {_VOTES[kind]}" for kind, voters in votes.items())
            out.print(f"Votes: {tally}. Decision: {answer.get('decision', 'none')}.")
        if answer["summary"] and "responses" not in answer:
            out.print(f"Summary: {one_line(answer['summary'])}")
        for problem in filter(None, [answer.get("summaryError"), *answer.get("errors", {}).values()]):
            err.print(Text(one_line(problem), "yellow"))
    return answer
