"""`homecrew ask`."""

from typing import Annotated

import typer
from rich.text import Text

from client.terminal import JsonOption, YesOption, err, out, print_json, text_argument
from shared.text import one_line, printable


def ask(
    agent: Annotated[str, typer.Argument(help="An id or a name, such as agent-qwen or CodeCrafter.")],
    text: Annotated[list[str], typer.Argument(help="The message, or - to read it from standard input.")],
    performative: Annotated[str, typer.Option("--performative", "-p", help="The kind of message.")] = "query",
    thread: Annotated[str | None, typer.Option(help="Continue this thread.")] = None,
    summary: Annotated[bool, typer.Option(help="Have the Overseer sum the exchange up.")] = False,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Send one message and show the reply. Piped, it prints the reply's text alone."""
    from client.display import show_message, waiting
    from client.team import connected, run
    from shared.personas import load_team
    from shared.settings import load_settings

    recipient = load_team(load_settings()).member(agent)
    message = {
        "from": "user",
        "to": recipient.id,
        "performative": performative,
        "content": text_argument(text),
    }

    async def exchange() -> bool:
        async with connected(assume_yes=yes) as api:
            with waiting(f"{recipient.name} is writing"):
                answer = await api.post("/message", message | {"threadId": thread}, summary=summary)
            reply = answer["agentResponse"]
            if as_json:
                print_json(answer)
            elif out.is_terminal:
                show_message(api.team, reply)
                err.print(Text(f"Continue with --thread {reply['threadId']}", "dim"))
            else:
                print(printable(reply["content"]))
            if not as_json and (said := answer["summary"] or answer.get("summaryError")):
                out.print(f"Summary: {one_line(said)}")
            return not (answer.get("flagged") or answer.get("shutDown"))

    raise typer.Exit(0 if run(exchange()) else 1)
