"""`homecrew build` and `fix`, and the `homecrew builds` commands."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.text import Text

from client.terminal import JsonOption, YesOption, as_invoked, err, out, print_json, text_argument
from shared.errors import InvalidInput
from shared.text import one_line, printable

BuildId = Annotated[
    str | None,
    typer.Argument(
        metavar="BUILD", help="A build's id, or a project for its latest. Default: this repository's latest."
    ),
]
NamedBuild = Annotated[
    str, typer.Argument(metavar="BUILD", help="A build's id, or a project for its latest.")
]
Repo = Annotated[
    Path | None, typer.Option(help="The git repository to work on. Default: the one you are in.")
]
Project = Annotated[str | None, typer.Option(help="Its folder's name under workspace/.")]
Checks = Annotated[list[str] | None, typer.Option(help="The command that tests it. May be repeated.")]
AllowInstall = Annotated[bool, typer.Option("--allow-install", help="Fetch packages that a model names.")]
Apply = Annotated[bool, typer.Option("--apply", help="Bring a verified change into the working tree.")]
Preview = Annotated[bool, typer.Option("--preview", help="Show the first prompt, and stop.")]
Rounds = Annotated[int | None, typer.Option(help="The most rounds in each phase.")]
MaxTokens = Annotated[int | None, typer.Option(help="The most tokens to write.")]
MaxSeconds = Annotated[float | None, typer.Option(help="The longest time to take.")]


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
    project: Project = None,
    repo: Repo = None,
    check: Checks = None,
    lang: Annotated[Language | None, typer.Option(case_sensitive=False, help="Default: inferred.")] = None,
    test: Annotated[list[Path] | None, typer.Option(help="Your own test file. May be repeated.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Start again. The history is kept.")] = False,
    ready: Annotated[str | None, typer.Option(help="A request from `homecrew builds ready`.")] = None,
    phase: Annotated[Phase | None, typer.Option(help="Run this phase alone.")] = None,
    allow_install: AllowInstall = False,
    apply: Apply = False,
    preview: Preview = False,
    rounds: Rounds = None,
    max_tokens: MaxTokens = None,
    max_seconds: MaxSeconds = None,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Change your repository or build a project, and prove it by running it. Exits with 0 only if it is verified."""
    from client.building import ready_order

    if ready and request:
        raise InvalidInput("Give a request or --ready, not both.")
    if not (request or ready or phase):
        raise InvalidInput(
            "The request is missing: say what to build. To make failing tests pass, run `homecrew fix`; "
            "to give a build a test, `homecrew builds test`."
        )
    given: dict[str, Any] = {
        "request": text_argument(request) if request else None,
        "lang": lang and lang.value,
        "tests": _read_tests(test),
    }
    given |= {"fresh": fresh, "phase": phase and phase.value, "check": check, "allowInstall": allow_install}
    given |= {"rounds": rounds, "maxTokens": max_tokens, "maxSeconds": max_seconds}
    usual = {
        name: value for name, value in (ready_order(ready) if ready else {}).items() if name != "project"
    }
    project = project or (None if repo else ready)
    _order(
        usual | {k: v for k, v in given.items() if v is not None}, project, repo, preview, apply, as_json, yes
    )


def fix(
    hint: Annotated[
        list[str] | None, typer.Argument(help="What you know of the fault.", show_default=False)
    ] = None,
    repo: Repo = None,
    project: Project = None,
    check: Checks = None,
    allow_install: AllowInstall = False,
    apply: Apply = False,
    preview: Preview = False,
    rounds: Rounds = None,
    max_tokens: MaxTokens = None,
    max_seconds: MaxSeconds = None,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Make your repository's failing tests pass, on a branch. Exits with 0 only if it is verified."""
    given: dict[str, Any] = {
        "request": text_argument(hint) if hint else None,
        "fix": True,
        "check": check,
        "allowInstall": allow_install,
    }
    given |= {"rounds": rounds, "maxTokens": max_tokens, "maxSeconds": max_seconds}
    _order({k: v for k, v in given.items() if v is not None}, project, repo, preview, apply, as_json, yes)


def resume(build_id: BuildId = None, as_json: JsonOption = False, yes: YesOption = False) -> None:
    """Go on with a build that was stopped or failed, without redoing its finished steps."""
    _run_again(build_id, "resume", {}, as_json, yes)


def retest(
    build_id: NamedBuild,
    files: Annotated[
        list[Path] | None, typer.Argument(help="Tests to add or replace.", show_default=False)
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A test file to remove. May be repeated.")
    ] = None,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Add, correct or remove a build's tests, and judge its work again. With neither, list them."""
    if files or remove:
        _run_again(
            build_id, "tests", {"tests": dict.fromkeys(remove or []) | _read_tests(files)}, as_json, yes
        )
    elif as_json:
        print_json({"tests": _call("GET", build_id, "/tests")})
    else:
        lines = (one_line(f"{one['author']}: {one['path']}") for one in _call("GET", build_id, "/tests"))
        out.print("\n".join(lines) or "It has no tests.")


def cancel(build_id: BuildId = None, as_json: JsonOption = False) -> None:
    """Stop a build, and keep its best version so far."""
    _show(_call("POST", build_id, "/cancel"), as_json)


def show(build_id: BuildId = None, as_json: JsonOption = False) -> None:
    """A build's status and evidence."""
    _show(_call("GET", build_id), as_json)


def diff(build_id: BuildId = None, as_json: JsonOption = False) -> None:
    """A build's change, as a patch that `git apply` takes."""
    patch: bytes = _call("GET", build_id, "/patch")
    if as_json:
        print_json({"patch": patch.decode(errors="surrogateescape")})
    elif out.is_terminal:
        from client.building import show_patch

        show_patch(patch, out)
    else:
        sys.stdout.buffer.write(patch)


def apply(build_id: BuildId = None, as_json: JsonOption = False) -> None:
    """Bring a build's change into the working tree, beside your edits. A conflict changes nothing."""
    _show_files("Applied", _call("POST", build_id, "/apply"), as_json)


def undo(build_id: BuildId = None, as_json: JsonOption = False) -> None:
    """Take an applied change out again. A conflict changes nothing."""
    _show_files("Undone", _call("POST", build_id, "/undo"), as_json)


def say(
    build_id: NamedBuild,
    text: Annotated[list[str], typer.Argument(help="What the team should know.")],
    as_json: JsonOption = False,
) -> None:
    """Tell the team something while it builds. It is in every later prompt."""
    said = _call("POST", build_id, "/remarks", {"content": text_argument(text)})
    if as_json:
        print_json(said)
    else:
        out.print("The team will have it in its next prompt.")


def answer(
    build_id: NamedBuild,
    text: Annotated[list[str], typer.Argument(help="A choice, its number, or your own words.")],
    as_json: JsonOption = False,
) -> None:
    """Answer the question that a build waits on. `homecrew builds show` has it."""
    from client.questions import meant
    from shared.builds import Build

    build = Build.model_validate(_call("GET", build_id))
    if not build.question:
        raise InvalidInput("That build has no open question.")
    given = {"question": build.question.id, "answer": meant(build.question, text_argument(text))}
    result = _call("POST", build.id, "/answer", given)
    if as_json:
        print_json(result)
    else:
        out.print(one_line(f"{build.question.text} Your answer: {given['answer']}"))


def list_builds(as_json: JsonOption = False) -> None:
    """The latest builds, newest first."""
    from client.team import call

    builds = call("GET", "/builds")
    if as_json:
        print_json({"builds": builds})
    else:
        lines = (f"{one['id']}  {one['status']:11}  {one_line(one['project'])}" for one in builds)
        out.print("\n".join(lines) or as_invoked("No builds yet. Try: homecrew build --ready slug"))


def ready(as_json: JsonOption = False) -> None:
    """The ready requests, for `homecrew build --ready NAME`."""
    from shared.builds import ready_requests

    if as_json:
        print_json({name: one.model_dump() for name, one in ready_requests().items()})
        return
    for name, one in ready_requests().items():
        out.print(f"{name:12} {one.lang:7} {one.request.splitlines()[0].partition('. ')[0].rstrip(':')}")


def _order(
    values: dict[str, Any],
    project: str | None,
    repo: Path | None,
    preview: bool,
    apply: bool,
    as_json: bool,
    yes: bool,
) -> None:
    from client.building import see_through
    from client.repository import target
    from client.team import connected, run
    from shared.builds import Order
    from shared.datafiles import validated

    if not (place := target(project, repo)):
        raise InvalidInput(
            "This folder is in no git repository of yours. Go to one, or add --repo PATH or --project NAME."
        )
    order = validated(Order, values | place | {"interactive": _can_ask(as_json)}, "Cannot build").model_dump(
        mode="json"
    )

    async def send() -> Any:
        async with connected(assume_yes=yes) as api:
            if preview:
                return await api.post("/builds/preview", order)
            return await see_through(api, order, apply=apply, shows_patch=not as_json)

    if preview:
        _show_preview(run(send()), as_json)
    else:
        _end(run(send()), as_json)


def _run_again(build_id: str | None, action: str, body: dict[str, Any], as_json: bool, yes: bool) -> None:
    from client.building import address_of, follow
    from client.team import connected, run

    async def go_on() -> Any:
        async with connected(assume_yes=yes) as api:
            path = f"{await address_of(api, build_id)}/{action}"
            return await follow(api, path, body | {"interactive": _can_ask(as_json)}, [err])

    _end(run(go_on()), as_json)


def _read_tests(paths: list[Path] | None) -> dict[str, str]:
    from shared.datafiles import read_text

    tests = {path.name: read_text(path) for path in paths or []}
    if len(tests) < len(set(paths or [])):
        raise InvalidInput("Two test files have the same name. Rename one.")
    return tests


def _can_ask(as_json: bool) -> bool:
    """Whoever asks for JSON is a script, even in a terminal."""
    from client.keyboard import is_attended

    return is_attended() and not as_json


def _call(method: str, build_id: str | None, action: str = "", body: object = None) -> Any:
    from client.building import address_of, patch_of
    from client.team import connected, run

    async def once() -> Any:
        async with connected(agents=False, models=False) as api:
            address = await address_of(api, build_id)
            return await (
                patch_of(api, address) if action == "/patch" else api.call(method, address + action, body)
            )

    return run(once())


def _end(build: Any, as_json: bool) -> None:
    _show(build.model_dump(mode="json", exclude_none=True), as_json)
    raise typer.Exit(0 if build.status == "verified" else 1)


def _show_files(done: str, result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(result)
    else:
        out.print(one_line(f"{done} in {result['path']}: {', '.join(result['changed']) or 'its change'}"))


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
