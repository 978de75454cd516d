"""How a running build asks the user something, and waits for the answer."""

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from contextlib import suppress

from services.manager.builds.journal import Journal
from services.manager.builds.masks import without_secrets
from services.manager.builds.turn import Turn
from shared.builds import NO, YES, Answer, Question
from shared.clock import awake_timeout
from shared.errors import Conflict, InvalidInput
from shared.messages import Message

NOT_ASKED = "That question is not open. It was answered, or the build has stopped."


class Questions:
    def __init__(self, journal: Journal, turn: Turn) -> None:
        self._journal = journal
        self._build = journal.state.build
        self._turn = turn
        self._answered = asyncio.Event()
        # Of two answers, or an answer and the end of the wait, only the first counts.
        self._settling = asyncio.Lock()

    async def ask(self, question: Question) -> str:
        """The user's answer, or the question's default where nobody is there or nobody answers in time.

        A build puts a question once. The same kind, text and details get the same answer, after a resume too.
        """
        question = without_secrets(question)
        asked = repr((question.kind, question.text, question.details))
        question.id = hashlib.sha256(asked.encode()).hexdigest()[:12]
        if self._journal.state.order.interactive and self._answer_to(question) is None:
            await self._wait(question)
        async with self._settling:
            if (answer := self._answer_to(question)) is None:
                await self._settle(question, answer := question.default, is_assumed=True)
        return answer

    async def approves(self, kind: str, text: str, details: str = "") -> bool:
        """Silence is a no."""
        question = Question(kind=kind, text=text, details=details, choices=[YES, NO], default=NO)
        return await self.ask(question) == YES

    async def answer(self, given: Answer, say: Callable[[str], Awaitable[Message]]) -> None:
        """`say` takes the user's own words through moderation and into the record."""
        async with self._settling:
            if not (question := self._build.question) or question.id != given.question:
                raise Conflict(NOT_ASKED)
            chosen = next(
                (one for one in question.choices if one.casefold() == given.answer.casefold()), None
            )
            if not (chosen or question.free_text):
                raise InvalidInput(f"Answer with one of: {', '.join(question.choices)}.")
            await self._settle(question, chosen or (await say(given.answer)).content, is_assumed=False)
            self._answered.set()

    def _answer_to(self, question: Question) -> str | None:
        return next((one.answer for one in self._build.answered if one.id == question.id), None)

    async def _wait(self, question: Question) -> None:
        self._answered.clear()
        async with self._turn.set_aside():
            self._build.question = question
            try:
                await self._journal.note(f"Waiting for your answer: {question.text}", question.details)
                with suppress(TimeoutError):
                    async with awake_timeout(self._journal.state.order.max_wait):
                        await self._answered.wait()
            finally:
                self._build.question = None

    async def _settle(self, question: Question, answer: str, *, is_assumed: bool) -> None:
        build, still_open = self._build, self._build.question
        build.question = None
        build.answered.append(question.model_copy(update={"answer": answer, "assumed": is_assumed}))
        try:
            await self._journal.note(
                f"{question.text} {'Assumed' if is_assumed else 'Your answer'}: {answer}"
            )
        except BaseException:  # An answer that is not stored is not taken.
            build.answered.pop()
            build.question = still_open
            raise
