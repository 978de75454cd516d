"""`homecrew build`, and the `homecrew builds` commands."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer
from rich.text import Text

from client.terminal import JsonOption, YesOption, err, out, print_json, text_argument
from shared.errors import InvalidInput
from shared.text import one_line, printable

BuildId = Annotated[str, typer.Argument(metavar="BUILD", help="A build's id, or a project for its latest.")]


class Language(StrEnum):
    python = "python"
    java = "java"
    web = "web"


class Phase(StrEnum):
    generate = "generate"
    verify = "verify"
    test = "test"


def build(
    request: Annotated[
        list[str] | None, typer.Argument(help="What to build or change, or - to read it.", show_default=False)
    ] = None,
    project: Annotated[str | None, typer.Option(help="Its folder's name under workspace/.")] = None,
    lang: Annotated[Language | None, typer.Option(case_sensitive=False, help="Default: inferred.")] = None,
    test: Annotated[list[Path] | None, typer.Option(help="Your own test file. May be repeated.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again. The history is kept.")] = False,
    ready: Annotated[str | None, typer.Option(help="A request from `homecrew builds ready`.")] = None,
    phase: Annotated[Phase | None, typer.Option(help="Run this phase alone.")] = None,
    preview: Annotated[bool, typer.Option("--preview", help="Show the first prompt, and stop.")] = False,
    rounds: Annotated[int | None, typer.Option(help="The most rounds in each phase.")] = None,
    max_tokens: Annotated[int | None, typer.Option(help="The most tokens to write.")] = None,
    max_seconds: Annotated[float | None, typer.Option(help="The longest time to take.")] = None,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Build or change a project, and prove it by running it. Exits with 0 only if it is verified."""
    from client.building import ready_order
    from shared.builds import Order
    from shared.datafiles import read_text, validated

    if ready and request:
        raise InvalidInput("Give a request or --ready, not both.")
    if not (project or ready):
        raise InvalidInput("The project has no name. Add --project NAME.")
    tests = {path.name: read_text(path) for path in test or []}
    if len(tests) < len(set(test or [])):
        raise InvalidInput("Two test files have the same name. Rename one.")
    given = {
        "request": text_argument(request) if request else None,
        "project": project,
        "lang": lang and lang.value,
        "tests": tests,
        "fresh": fresh,
        "phase": phase and phase.value,
        "rounds": rounds,
        "maxTokens": max_tokens,
        "maxSeconds": max_seconds,
    }
    values = (ready_order(ready) if ready else {}) | {k: v for k, v in given.items() if v is not None}
    order = validated(Order, values, "Cannot build").model_dump(mode="json")
    if preview:
        _show_preview(_preview(order, yes), as_json)
    else:
        _follow("/builds", order, as_json, yes)


def resume(build_id: BuildId, as_json: JsonOption = False, yes: YesOption = False) -> None:
    """Go on with a build that was stopped or failed, without redoing its finished steps."""
    _follow(f"{_address(build_id)}/resume", None, as_json, yes)


def cancel(build_id: BuildId, as_json: JsonOption = False) -> None:
    """Stop a build, and keep its best version so far."""
    from client.team import call

    _show(call("POST", f"{_address(build_id)}/cancel"), as_json)


def show(build_id: BuildId, as_json: JsonOption = False) -> None:
    """A build's status and evidence."""
    from client.team import call

    _show(call("GET", _address(build_id)), as_json)


def list_builds(as_json: JsonOption = False) -> None:
    """The latest builds, newest first."""
    from client.team import call

    builds = call("GET", "/builds")
    if as_json:
        print_json({"builds": builds})
    else:
        lines = (f"{one['id']}  {one['status']:11}  {one['project']}" for one in builds)
        out.print("\n".join(lines) or "No builds yet. Try: homecrew build --ready slug")


def ready(as_json: JsonOption = False) -> None:
    """The ready requests, for `homecrew build --ready NAME`."""
    from shared.builds import ready_requests

    if as_json:
        print_json({name: one.model_dump() for name, one in ready_requests().items()})
        return
    for name, one in ready_requests().items():
        out.print(f"{name:12} {one.lang:7} {one.request.splitlines()[0].partition('. ')[0].rstrip(':')}")


def _preview(order: dict[str, Any], yes: bool) -> Any:
    from client.team import connected, run

    async def ask() -> Any:
        async with connected(assume_yes=yes) as api:
            return await api.post("/builds/preview", order)

    return run(ask())


def _address(build_id: str) -> str:
    return f"/builds/{quote(build_id, safe='') or '-'}"


def _follow(path: str, body: object, as_json: bool, yes: bool) -> None:
    from client.building import follow
    from client.team import connected, run

    async def see_through() -> dict[str, Any]:
        async with connected(assume_yes=yes) as api:
            return (await follow(api, path, body, [err])).model_dump(mode="json", exclude_none=True)

    result = run(see_through())
    _show(result, as_json)
    raise typer.Exit(0 if result["status"] == "verified" else 1)


def _show(result: dict[str, Any], as_json: bool) -> None:
    from client.building import show_build
    from shared.builds import Build

    if as_json:
        print_json(result)
    else:
        show_build(Build.model_validate(result), out)


def _show_preview(preview: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(preview)
        return
    prompt = preview["prompt"]
    out.print(one_line(f"To {preview['agent']}, for at most {prompt['max_tokens']} tokens:"))
    for turn in prompt["turns"]:
        out.print(Text(f"\n[{turn['role']}]", "bold"))
        out.print(printable(turn["content"]))
