"""Putting a build's question to the person at the terminal."""

from rich.console import Console
from rich.text import Text

from client.api import Api
from client.keyboard import typed_line
from client.terminal import err
from shared.builds import Question
from shared.errors import Conflict, HomecrewError
from shared.text import one_line, quoted


def show_question(question: Question, console: Console) -> None:
    console.print(Text(one_line(question.text), "bold"))
    if question.details:
        console.print(Text(quoted(question.details), "dim"))
    for number, choice in enumerate(question.choices, 1):
        console.print(f"  {number}. {one_line(choice)}")


def meant(question: Question, typed: str) -> str:
    """A choice goes by its number too, and where nothing else may be said, by its first letter."""
    names = {str(number): choice for number, choice in enumerate(question.choices, 1)}
    initials = {choice[0].lower(): choice for choice in question.choices}
    if not question.free_text and len(initials) == len(question.choices):
        names |= initials
    # A choice that is itself a number must not be taken for another's place.
    return typed if typed in question.choices else names.get(typed.lower(), typed) or question.default


async def put(api: Api, build_id: str, question: Question) -> None:
    """Ask until an answer is taken."""
    show_question(question, err)
    own_words = ", or your own words" * question.free_text
    while True:
        err.print(f"A number{own_words} [{one_line(question.default)}]: ", end="")
        answer = {"question": question.id, "answer": meant(question, await typed_line())}
        try:
            await api.post(f"/builds/{build_id}/answer", answer)
        except Conflict:
            err.print("That was answered elsewhere.")
        except HomecrewError as error:
            err.print(Text(one_line(str(error)), "red"))
            continue
        return
