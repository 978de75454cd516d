"""Changing the tests of a build that is over, so that its work can be judged again with no new request."""

from collections.abc import Mapping

from services.manager.builds.delivery import Delivery
from services.manager.builds.environment.toolchain import Toolchain
from services.manager.builds.masks import with_secrets
from services.manager.builds.opening import checks_for, placed, toolchain_for
from services.manager.builds.repository.tree import Tree
from services.manager.builds.store import State
from shared.builds import BuildTest, Order
from shared.datafiles import validated
from shared.errors import Conflict, NotFound

MOST_LISTED = 50


async def tests_of(state: State, delivery: Delivery) -> list[BuildTest]:
    """The order's and the team's. A project's earlier ones follow; a repository's own may be thousands."""
    if not state.base_commit:
        return []
    with await delivery.history() as history:
        base = await Tree.at(history, state.base_commit)
        last = await Tree.at(history, state.last_commit or state.base_commit)
        toolchain = _toolchain(state.order, delivery, base)
        given = list(placed(state.order, toolchain, base).values())
        others = [path for path in last.names if toolchain.is_test(path) and path not in given]
        teams = [path for path in others if path not in base or path in state.teams_files]
        paths = dict.fromkeys([*given, *teams, *([] if state.order.repo else others)])
        return [
            BuildTest(path=path, text=text, author="team" if path in teams else "user")
            for path in list(paths)[:MOST_LISTED]
            if (text := last.text(path)) is not None
        ]


async def change_tests(state: State, delivery: Delivery, tests: Mapping[str, str | None]) -> None:
    """Make it as if the order had come with these tests, and without those that are None."""
    if not state.base_commit:
        raise Conflict("That build never started, so it has nothing to test. Resume it, or start a new one.")
    order = state.order
    with await delivery.history() as history:
        base = await Tree.at(history, state.base_commit)
        last = await Tree.at(history, state.last_commit or state.base_commit)
        written = order.model_copy(update={"tests": {n: t for n, t in tests.items() if t is not None}})
        toolchain = _toolchain(with_secrets(written, None), delivery, base)
        paths = placed(order, toolchain, base)
        texts: dict[str, str | None] = {}
        for name in tests.keys() - written.tests.keys():
            if (path := paths.get(name, name)) not in last or not toolchain.is_test(path):
                raise NotFound(
                    f"That build has no test file {name[:80]}. Give its path as the build lists it."
                )
            texts[path] = None
        texts |= {
            paths.get(name, path): tests[name] for name, path in placed(written, toolchain, last).items()
        }
        kept = {path: order.tests[name] for name, path in paths.items()} | texts
        changed = order.model_dump() | {
            "tests": {path: text for path, text in kept.items() if text is not None}
        }
        state.order = validated(Order, changed, "Cannot change the tests")

        files = {path: None if text is None else text.encode() for path, text in texts.items()}
        versions = {state.base_commit, state.last_commit, state.applied_commit, *state.rounds}
        amended = {
            commit: await (await Tree.at(history, commit)).with_files(files).commit()
            for commit in filter(None, versions)
        }
    if state.applied_commit:
        await delivery.amend(amended[state.applied_commit])
    state.base_commit, state.rounds = amended[state.base_commit], [amended[commit] for commit in state.rounds]
    state.last_commit = state.draft_commit = state.last_commit and amended[state.last_commit]
    state.told = set()
    # With that, nothing says that an approved call was made already, so it has to be approved again.
    state.build.answered = [one for one in state.build.answered if one.kind != "tool"]


def _toolchain(order: Order, delivery: Delivery, base: Tree) -> Toolchain:
    started = order.model_copy(update={"fresh": False})
    return toolchain_for(started, base.names, checks_for(order, delivery.checkout))
