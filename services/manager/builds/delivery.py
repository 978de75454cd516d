"""The way from a build's history back to its owner: a branch, a patch, and the working tree."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from services.manager.builds.repository.checkout import Checkout, Difference, Step
from services.manager.builds.repository.git import OWNER, TEAM
from services.manager.builds.repository.history import History
from services.manager.builds.repository.project import Project
from services.manager.builds.repository.revision import Revision
from services.manager.builds.repository.tree import Tree
from services.manager.builds.store import State
from shared.errors import Conflict, Failed, NotFound

LONGEST_NAME = 40


class Delivery:
    def __init__(self, state: State, history_folder: Path, checkout: Checkout) -> None:
        self._state = state
        self._history = History(history_folder)
        self.checkout = checkout

    async def history(self) -> History:
        """For a build of release 0.1 too, whose commits it borrows from the project."""
        if self._history.exists:
            return self._history
        if not (self.checkout.folder / ".git").exists() or self.checkout.folder.is_symlink():
            raise NotFound(
                f"The history in {self.checkout.folder} no longer holds that build. Build it again."
            )
        return await self.checkout.history(self._history.directory)

    async def revision(self, round_number: int | None = None) -> Revision:
        """The code as the build or one of its rounds left it, whatever has happened in its folder since."""
        state = self._state
        before, after = state.base_commit, state.last_commit or state.base_commit
        if round_number is not None:
            if not 0 < round_number <= len(state.rounds):
                raise NotFound(f"That build has {len(state.rounds)} rounds. Name one of them, or none.")
            before, after = [before, *state.rounds][round_number - 1 : round_number + 1]
        return await Revision.of(
            state.build.project, await self.history() if before else self._history, before, after
        )

    async def patch(self) -> bytes:
        state = self._state
        if not (state.snapshot_commit and state.last_commit):
            return b""
        return await (await self.history()).patch(state.snapshot_commit, state.last_commit, "--binary")

    async def publish(self) -> None:
        """Put the best version on a branch of its own."""
        state, result = self._state, self._state.build
        assert state.snapshot_commit
        assert state.last_commit
        with await self.history() as history:
            result.changed = list(await history.changes(state.base_commit or "", state.last_commit))
            self._note_applied(state.applied_commit)
            if not result.changed or state.last_commit == state.branched_commit:
                return
            await history.keep(state.snapshot_commit, state.last_commit)
            commit = await self.checkout.commit(state.head, await self._steps(history, state.snapshot_commit))
        state.branched_commit, result.branch = state.last_commit, None
        if commit and commit != state.head:
            words = re.sub(r"[\W_]+", "-", state.message.partition("\n")[0].lower())[: LONGEST_NAME + 1]
            name = (words.rpartition("-")[0] if len(words) > LONGEST_NAME else words).strip("-")
            with suppress(Failed):  # A branch named homecrew leaves no room for those under it.
                result.branch = await self.checkout.branch(f"homecrew/{name or result.id[:8]}", commit)

    async def apply(self) -> None:
        state = self._state
        if not (state.snapshot_commit and state.last_commit) or state.last_commit == state.base_commit:
            raise Conflict("That build changed nothing, so there is nothing to apply.")
        with await self.history() as history:
            # The owner may have taken an applied change out again by other means.
            since = state.applied_commit if state.applied_commit not in (None, state.last_commit) else None
            steps = await self._steps(history, since or state.snapshot_commit)
            if isinstance(self.checkout, Project) and state.order.fresh and not since:
                await self.checkout.keep(
                    await Tree.at(history, state.snapshot_commit), "Keep the owner's work"
                )
            await self._bring(await history.changes(since or state.snapshot_commit, state.last_commit), steps)
        self._note_applied(state.last_commit)

    async def undo(self) -> None:
        state = self._state
        if not (state.snapshot_commit and state.applied_commit):
            raise Conflict("That build's change is not applied, so there is nothing to undo.")
        with await self.history() as history:
            message = f"Undo: {state.message.partition('\n')[0] or state.build.headline}"
            step = Step(await history.changes(state.applied_commit, state.snapshot_commit), message, OWNER)
        await self._bring(step.difference, [step])
        self._note_applied(None)

    async def amend(self, commit: str) -> None:
        """Bring the owner's own change to the applied version into the working tree."""
        with await self.history() as history:
            step = Step(
                await history.changes(self._state.applied_commit or "", commit), "Change the tests", OWNER
            )
        await self._bring(step.difference, [step])
        self._state.applied_commit = commit

    def _note_applied(self, commit: str | None) -> None:
        state = self._state
        state.applied_commit, state.build.applied = commit, commit == state.last_commit
        state.build.earlier_applied = bool(commit) and not state.build.applied

    async def replaces_code(self, is_source: Callable[[str], bool]) -> bool:
        return any(map(is_source, await self._history.git.entries(self._state.snapshot_commit or "")))

    async def _steps(self, history: History, since: str) -> list[Step]:
        """The order's own tests are the owner's commit, and the rest is the team's."""
        state = self._state
        base = (state.base_commit or since) if since == state.snapshot_commit else since
        opening = "Start afresh" if state.order.fresh else "Add the owner's tests"
        return [
            Step(await history.changes(since, base), opening, OWNER),
            Step(
                await history.changes(base, state.last_commit or base),
                state.message or "The team's work",
                TEAM,
            ),
        ]

    async def _bring(self, difference: Difference, steps: list[Step]) -> None:
        """A project also gets the commits, on its current branch."""
        checkout = self.checkout
        if not checkout.folder.is_dir():
            raise NotFound(f"{checkout.folder} is gone. `homecrew builds diff` still has the change.")
        await checkout.apply(difference)
        if isinstance(checkout, Project) and checkout.has_history:
            head = await checkout.git.resolve("HEAD")
            if (commit := await checkout.commit(head, steps) or head) != head:
                await checkout.advance(head, commit)
