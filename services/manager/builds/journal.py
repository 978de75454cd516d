"""Telling what a build does, to the record's watchers and to a project's run.log."""

import hashlib
import logging
import re
from collections.abc import Sequence
from pathlib import Path

from services.manager.builds import runlog
from services.manager.builds.store import State, Store
from services.manager.recordings.record import Transaction
from shared.builds import Call, Check, Note, Part
from shared.masking import masked_json
from shared.messages import now
from shared.models.chat import Completion
from shared.moderation.secrets import mask
from shared.text import one_line, quoted

log = logging.getLogger(__name__)
MOST_EARLIER = 10


class Journal:
    def __init__(self, store: Store, state: State) -> None:
        self._store = store
        self.state = state
        # Set while a resumed build goes through the steps that it has already taken.
        self.replaying = False
        # The key of the latest step, whether it was taken or replayed.
        self.latest_step = ""

    async def earlier_requests(self) -> list[tuple[str, bool]]:
        """Those whose work the project holds, the latest first, each with whether it was verified."""
        found = []
        for state in [] if self.state.order.repo else await self._store.latest(self.state.build.project):
            if state.applied_commit or state.build.id == self.state.build.id:
                found += [(state.order.request, state.build.status == "verified")] * (
                    state.build.id != self.state.build.id
                )
                if state.order.fresh:
                    break
        return found[:MOST_EARLIER]

    def is_first(self, name: str) -> bool:
        """Whether this has yet to be told of the latest step. A build may stop at any point after a step."""
        return self._mark(name) not in self.state.told

    async def once(self, text: str, details: str = "") -> None:
        """Tell what followed from the latest step, unless that was told before the build was resumed."""
        if self.is_first(text):
            await self.note(text, details, name=text)

    async def note(
        self,
        text: str,
        details: str = "",
        *,
        name: str | None = None,
        agent: str | None = None,
        calls: Sequence[Call] = (),
        checks: Sequence[Check] = (),
        ends_round: str | None = None,
    ) -> None:
        """Also stores the build as it now stands. `ends_round` is the commit that a round has made."""
        build, text = self.state.build, mask(one_line(f"{agent}: {text}" if agent else text))
        note = Note(
            project=build.project, status=build.status, text=text, agent=agent, question=build.question
        )
        note.details, note.calls, note.checks = details, list(calls), list(checks)
        async with self._store.record.transaction() as transaction:
            if name:
                self.state.told.add(mark := self._mark(name))
                transaction.on_failure.append(lambda: self.state.told.discard(mark))
            if ends_round:
                self.state.rounds.append(ends_round)
                transaction.on_failure.append(self.state.rounds.pop)
                note.round = build.usage.rounds = len(self.state.rounds)
            self._store.put(transaction, self.state)
            data = note.model_dump(mode="json", exclude_defaults=True)
            transaction.event("build", {key: masked_json(value) for key, value in data.items()}, build.id)
        if self.state.base_commit and not build.repo:
            output = "\n".join(filter(None, [details, *(check.output for check in checks)]))
            entry = f"[{now().astimezone():%Y-%m-%d %H:%M:%S %z}] {build.id[:8]} {text}\n"
            try:
                runlog.append(Path(build.path), entry + (quoted(mask(output)) + "\n" if output else ""))
            except OSError as error:  # The record has the note.
                log.warning("Cannot add to the run.log of %s: %s", build.project, error.strerror)

    def keep(self, agent: str, key: str, transaction: Transaction, completion: Completion) -> None:
        """Store a finished step, in the transaction that stores its reply. Its key starts with its stage."""
        build = self.state.build
        build.usage.turns += 1
        build.usage.prompt_tokens += completion.prompt_tokens
        build.usage.reply_tokens += completion.reply_tokens
        part = Part(stage=re.split("[ /]", key)[0], agent=agent, model=completion.model)
        if part not in build.models:
            build.models.append(part)
        self._store.put_step(transaction, build.id, key, completion)
        self._store.put(transaction, self.state)

    def _mark(self, name: str) -> str:
        return hashlib.sha256(repr((self.latest_step, name)).encode()).hexdigest()[:12]
