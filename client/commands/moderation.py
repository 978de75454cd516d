"""`homecrew moderate` and `homecrew flags`."""

from typing import Annotated, Any
from urllib.parse import quote

import typer

from client.terminal import JsonOption, out, print_json, text_argument
from shared.text import one_line, quoted

FlagId = Annotated[str, typer.Argument(metavar="ID", help="From `homecrew flags list`.")]


def moderate(
    text: Annotated[list[str], typer.Argument(help="The text, or - to read it from standard input.")],
    as_json: JsonOption = False,
) -> None:
    """Show the verdict on any text. Nothing is stored, and nobody gets a strike."""
    from client.team import call

    verdict = call("POST", "/moderate", {"content": text_argument(text)}, models=True)
    if as_json:
        print_json(verdict)
        return
    out.print(_describe(verdict))
    for layer, cause in verdict["skipped"].items():
        out.print(one_line(f"The {layer} did not run: {cause}"))


def list_flags(
    last: Annotated[int, typer.Option("--last", "-n", min=1, help="How many to show.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """List what moderation blocked or marked for review, newest first, without the text."""
    from client.team import call

    answer = call("GET", "/flags", limit=last)
    if as_json:
        print_json(answer)
        return
    out.print("\n".join(map(_line, answer["flags"])) or "Nothing has been flagged.")


def show(flag: FlagId, as_json: JsonOption = False) -> None:
    """Show one flag with its text."""
    from client.team import call

    answer = call("GET", f"/flags/{quote(flag, safe='')}")
    if as_json:
        print_json(answer)
        return
    out.print(f"{_line(answer)}\n{quoted(answer['message']['content'])}")


def overturn(flag: FlagId, as_json: JsonOption = False) -> None:
    """Call a flag wrong, and take back the strike that it earned."""
    from client.team import call

    answer = call("POST", f"/flags/{quote(flag, safe='')}/overturn")
    if as_json:
        print_json(answer)
        return
    out.print(_line(answer))


def _describe(verdict: dict[str, Any]) -> str:
    outcome = "flagged" if verdict["flagged"] else "for review" if verdict["review"] else "clean"
    score = verdict.get("score")
    details = [verdict.get("layer"), verdict.get("category"), None if score is None else f"score {score:.2f}"]
    return f"{outcome} ({', '.join(filter(None, details))})" if any(details) else outcome


def _line(flag: dict[str, Any]) -> str:
    message, state = flag["message"], ", overturned" if flag.get("overturnedAt") else ""
    return one_line(
        f"{message['id']} {message['timestamp']} {message['from']}: {_describe(flag['verdict'])}{state}"
    )
