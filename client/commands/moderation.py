"""`homecrew moderate` and `homecrew flags`."""

from typing import Annotated, Any
from urllib.parse import quote

import typer

from client.terminal import JsonOption, out, print_json, text_argument
from shared.errors import InvalidInput
from shared.text import one_line, quoted

FlagId = Annotated[str, typer.Argument(metavar="ID", help="From `homecrew flags list`.")]


def moderate(
    text: Annotated[list[str], typer.Argument(help="The text, or - to read it from standard input.")],
    as_json: JsonOption = False,
) -> None:
    """Show the verdict on any text. Nothing is stored, and nobody gets a strike."""
    from client.team import call

    verdict = call("POST", "/moderate", {"content": text_argument(text)}, models=True, trigger=True)
    if as_json:
        print_json(verdict)
        return
    out.print(_describe(verdict))
    _show_trigger(verdict)
    if verdict["secret"]:
        out.print("It holds a key or a token, which is masked before the text is stored or delivered.")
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
    """Show one flag with its text, and what set it off."""
    from client.team import call

    answer = call("GET", f"/flags/{quote(flag, safe='')}")
    if as_json:
        print_json(answer)
        return
    out.print(f"{_line(answer)}\n{quoted(answer['message']['content'])}")
    _show_trigger(answer)


def overturn(flag: FlagId, as_json: JsonOption = False) -> None:
    """Call a flag wrong, and take back the strike that it earned."""
    from client.team import call

    answer = call("POST", f"/flags/{quote(flag, safe='')}/overturn")
    if as_json:
        print_json(answer)
        return
    out.print(_line(answer))


def allow(
    flag: FlagId,
    phrase: Annotated[
        list[str] | None, typer.Argument(help="Default: what set it off.", show_default=False)
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Overturn a flag, and have every layer skip its phrase from now on."""
    from client.team import connected, run

    async def both() -> Any:
        async with connected(agents=False, models=False) as api:
            trigger = (await api.get(path := f"/flags/{quote(flag, safe='')}"))["trigger"]
            if not (wanted := text_argument(phrase) if phrase else trigger):
                raise InvalidInput("The record does not say what set that flag off. Give the phrase.")
            phrases = await api.post("/allowed", {"phrase": wanted})
            await api.post(f"{path}/overturn")
            return phrases

    _show_allowed(run(both()), as_json)


def allowed(
    remove: Annotated[str | None, typer.Option(metavar="PHRASE", help="Take this off the list.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the phrases that were allowed from a flag."""
    from client.team import call

    _show_allowed(call("DELETE" if remove else "GET", "/allowed", phrase=remove), as_json)


def _show_allowed(answer: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(answer)
    else:
        out.print(
            "\n".join(f"Allowed: {one_line(one)}" for one in answer["phrases"]) or "No phrase is allowed."
        )


def _show_trigger(finding: dict[str, Any]) -> None:
    if finding["trigger"]:
        out.print(one_line(f"Set off by: {finding['trigger']}"))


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
