"""`homecrew review`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from client.commands.build import Checks, MaxSeconds, Repo
from client.terminal import JsonOption, YesOption, err, out, print_error, print_json
from shared.errors import HomecrewError, InvalidInput
from shared.text import one_line

if TYPE_CHECKING:
    from shared.reviews import Review

FOUND, NOT_REVIEWED = 1, 2
_REVISIONS = (
    "A range such as main..HEAD, or a commit to compare your files with. Default: what is not committed."
)


class Level(StrEnum):
    any = "any"
    proved = "proved"
    never = "never"


def review(
    revisions: Annotated[str, typer.Argument(help=_REVISIONS, show_default=False)] = "HEAD",
    repo: Repo = None,
    check: Checks = None,
    fail_on: Annotated[Level, typer.Option(case_sensitive=False, help="Which findings count.")] = Level.any,
    max_seconds: MaxSeconds = None,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Have a change read and tested. Exits with 1 for a finding, and with 2 if it was not all reviewed."""
    from client.reviewing import show_review

    try:
        result = _review(repo, {"revisions": revisions, "check": check, "maxSeconds": max_seconds}, yes)
    except (HomecrewError, OSError) as error:
        print_error(error, as_json=as_json)
        raise typer.Exit(NOT_REVIEWED) from error
    if as_json:
        print_json(result.model_dump(mode="json", exclude_none=True))
    else:
        show_review(result, out)
    counted = [
        one for one in result.findings if fail_on == Level.any or (fail_on == Level.proved and one.proved)
    ]
    raise typer.Exit(FOUND if counted else NOT_REVIEWED if result.incomplete else 0)


def _review(repo: Path | None, values: dict[str, object], yes: bool) -> Review:
    from client.repository import target
    from client.reviewing import reviewed
    from client.team import connected, run
    from shared.datafiles import validated
    from shared.reviews import ReviewOrder

    if not (place := target(None, repo)):
        raise InvalidInput("This folder is in no git repository of yours. Go to one, or add --repo PATH.")
    order = validated(ReviewOrder, values | place, "Cannot review")

    async def tell(_: str, step: str) -> None:
        err.print(one_line(step), style="dim")

    async def send() -> Review:
        async with connected(assume_yes=yes) as api:
            return await reviewed(api, order, tell)

    return run(send())
