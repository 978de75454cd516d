"""Talking with the team: `ask` and `chat`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.text import Text

from client.terminal import JsonOption, YesOption, err, out, print_json, text_argument
from shared.errors import HomecrewError
from shared.text import one_line, printable

if TYPE_CHECKING:
    from client.api import Api

_WHOM = "An id or a name such as CodeCrafter, several with commas between them, or `team`."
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
    message = {"to": agent, "performative": performative, "content": text_argument(text), "threadId": thread}

    async def exchange() -> dict[str, Any]:
        async with connected(assume_yes=yes) as api:
            return await _say(api, message, summary=summary, quiet=as_json)

    answer = run(exchange())
    if as_json:
        print_json(answer)
    elif out.is_terminal:
        err.print(Text(f"Continue with --thread {answer['originalMessage']['threadId']}", "dim"))
    raise typer.Exit(1 if any(map(answer.get, ("flagged", "shutDown", "errors"))) else 0)


def chat(
    agent: Annotated[str, typer.Argument(help=_WHOM)] = "team",
    thread: ThreadOption = None,
    yes: YesOption = False,
) -> None:
    """Talk with an agent or the team, line by line. `@name` changes who listens; Ctrl-D ends."""
    from client.keyboard import typed_lines
    from client.team import connected, run
    from shared.messages import new_id

    _check_names(agent)
    thread_id = thread or new_id()

    async def converse() -> None:
        listener = agent
        async with connected(assume_yes=yes) as api:
            err.print(
                Text(f"Thread {thread_id}. Start a line with @name or @team to turn to another.", "dim")
            )
            _prompt(listener)
            async for line in typed_lines():
                try:
                    if line.startswith("@"):
                        name, _, line = line[1:].partition(" ")
                        api.team.addressees(name)
                        listener = name
                    if line.strip():
                        kind = "query" if line.endswith("?") else "request"
                        await _say(
                            api,
                            {"to": listener, "performative": kind, "content": line, "threadId": thread_id},
                        )
                except HomecrewError as error:
                    err.print(Text(one_line(str(error)), "red"))
                _prompt(listener)

    run(converse())


def _check_names(recipient: str) -> None:
    """Before a team is started for nothing."""
    from shared.personas import load_team
    from shared.settings import load_settings

    load_team(load_settings()).addressees(recipient)


def _prompt(listener: str) -> None:
    if sys.stdin.isatty():
        err.print(Text(f"to {one_line(listener)}> ", "bold"), end="")


async def _say(
    api: Api, message: dict[str, Any], *, summary: bool = False, quiet: bool = False
) -> dict[str, Any]:
    from client.display import show_message
    from client.live import follow

    def show(reply: dict[str, Any]) -> None:
        if quiet:
            return
        if out.is_terminal or api.team.is_group(message["to"]):
            show_message(api.team, reply)
        else:
            print(printable(reply["content"]), flush=True)

    answer = await follow(api, "/message", {"from": "user", **message}, show, live=not quiet, summary=summary)
    if not quiet:
        if answer["summary"] and "responses" not in answer:
            out.print(f"Summary: {one_line(answer['summary'])}")
        for problem in filter(None, [answer.get("summaryError"), *answer.get("errors", {}).values()]):
            err.print(Text(one_line(problem), "yellow"))
    return answer
