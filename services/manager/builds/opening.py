"""From an order and a checkout to a job that is ready to run. A dry run takes the same steps."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager
from pathlib import PurePosixPath

from services.manager.builds import edits
from services.manager.builds.assignment import Assignment
from services.manager.builds.briefing import Prompts
from services.manager.builds.crew import Crew
from services.manager.builds.edits.paths import resolve
from services.manager.builds.environment.environment import Environments
from services.manager.builds.environment.toolchain import (
    OTHER,
    Toolchain,
    toolchain_for_request,
    toolchain_of,
)
from services.manager.builds.evidence.examiner import Examiner
from services.manager.builds.evidence.version import Version
from services.manager.builds.job import Job
from services.manager.builds.journal import Journal
from services.manager.builds.questions import Questions
from services.manager.builds.repository.checkout import Checkout, Listing
from services.manager.builds.repository.history import History
from services.manager.builds.repository.private import private_code, redactor
from services.manager.builds.repository.project import Project
from services.manager.builds.repository.settings import SETTINGS_FOLDER, settings_of
from services.manager.builds.repository.tree import Tree
from services.manager.builds.store import State
from services.manager.builds.tools.servers import ToolServers
from shared.builds import Order
from shared.errors import InvalidInput

SCREENSHOT = "screenshot.png"


def toolchain_for(order: Order, names: Collection[str], checks: Collection[str]) -> Toolchain:
    """Also finds what is wrong with an order, while no model time has been spent on it."""
    names = [] if order.fresh else names
    toolchain = toolchain_of([*names, *order.tests], order.lang)
    if not toolchain and order.repo and names and not (checks or order.lang):
        raise InvalidInput(
            f"Homecrew does not know how {order.repo} is tested. Give a check command, "
            f"or put it as `check` in {SETTINGS_FOLDER}/settings.toml."
        )
    toolchain = toolchain or (OTHER if checks and names else toolchain_for_request(order.request, order.lang))
    for name in order.tests:
        if (
            name.startswith(("/", "."))
            or ".." in name
            or not (toolchain.is_test(name) or name.endswith(toolchain.suffixes))
        ):
            raise InvalidInput(
                f"{name[:80]} is not a {toolchain.language} test. Give a test file by its plain name."
            )
    if (order.fix or order.phase in ("verify", "test")) and not any(map(toolchain.is_source, names)):
        raise InvalidInput(
            f"{order.project or order.repo} has no code to {order.phase or 'fix'}. Build it first."
        )
    return toolchain


def checks_for(order: Order, checkout: Checkout) -> list[str]:
    return order.check or settings_of(checkout.folder).check


async def take_snapshot(state: State, checkout: Checkout, history: History) -> Listing:
    """Store what the owner sees, and the order's start on top of that."""
    order, listing = state.order, await checkout.listing()
    state.head = await checkout.git.resolve("HEAD")
    snapshot = await Tree.at(history, await history.snapshot(checkout.folder, listing.visible))
    if isinstance(checkout, Project):
        state.teams_files = await checkout.teams_files(snapshot)
    # Without its .gitignore, whatever the owner kept out of the history would be committed.
    kept = (f"{SETTINGS_FOLDER}/", *listing.nested)
    gone = [
        path
        for path in snapshot.names
        if order.fresh and not (path.endswith(".gitignore") or path.startswith(kept))
    ]
    base = snapshot.with_files(dict.fromkeys(gone))
    toolchain = toolchain_for(order, listing.visible, checks_for(order, checkout))
    tests = {path: order.tests[name] for name, path in placed(order, toolchain, base).items()}
    state.snapshot_commit, state.base_commit = snapshot.base, await base.with_texts(tests).commit()
    return listing


@asynccontextmanager
async def open_job(
    crew: Crew,
    journal: Journal,
    questions: Questions,
    checkout: Checkout,
    history: History,
    listing: Listing,
    environments: Environments,
) -> AsyncIterator[Job]:
    state, order = journal.state, journal.state.order
    assert state.base_commit
    base, checks = await Tree.at(history, state.base_commit), checks_for(order, checkout)
    toolchain = toolchain_for(order.model_copy(update={"fresh": False}), base.names, checks)
    given = list(placed(order, toolchain, base).values())
    teams_files = set(state.teams_files) - set(given)
    earlier = await journal.earlier_requests() if any(map(toolchain.is_source, base.names)) else []
    work = Assignment(
        order, toolchain, base, given, checks, listing.nested, set(listing.hidden), teams_files, earlier
    )
    private = await asyncio.to_thread(
        private_code, checkout.folder, listing.hidden, toolchain.is_source, toolchain.outputs
    )
    private = {path: content for path, content in private.items() if path not in base}
    redact, prompts = await redactor(private, base), Prompts(checkout.folder, order.prompts)
    async with (
        aclosing(ToolServers(environments.settings, journal, questions, redact)) as servers,
        environments.open(toolchain, owner=checkout.folder, private=private, checks=checks) as environment,
    ):
        yield Job(
            work,
            crew,
            journal,
            questions,
            environment,
            prompts,
            Examiner(work, environment, redact),
            servers,
            redact,
            Version(base),
            draft=await _draft(state, base),
        )


async def _draft(state: State, base: Tree) -> Tree | None:
    if not state.draft_commit:
        return None
    changes = await base.history.changes(base.base, state.draft_commit)
    work = {path: change.after for path, change in changes.items() if state.order.repo or path != SCREENSHOT}
    return base.with_files(work) if work else None


def placed(order: Order, toolchain: Toolchain, tree: Tree) -> dict[str, str]:
    """Where each of the order's tests goes. One that the code has already stays where it is."""
    found = {}
    for name, text in order.tests.items():
        namesakes = (
            path for path in tree.names if PurePosixPath(path).name == name and toolchain.is_test(path)
        )
        path = next((path for path in namesakes if tree.text(path) == text), None) or toolchain.placed(
            name, text, tree
        )
        try:
            found[name] = resolve(path or "", tree.with_files({path or "": b""}))
        except edits.Refused as error:
            raise InvalidInput(
                f"{name[:80]} cannot be used as a {toolchain.language} test. {error}"
            ) from error
    return found
